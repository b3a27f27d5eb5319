//! Sequences of operations, compared after each step with the model of the integration tests.
#![no_main]

#[path = "../../tests/it/model/driver.rs"]
mod driver;
#[path = "../../tests/it/model/reference.rs"]
mod reference;

impl driver::Choices for std::slice::Iter<'_, u8> {
    fn below(&mut self, count: usize) -> usize {
        self.next().map_or(0, |byte| usize::from(*byte) % count)
    }

    fn next_step(&mut self) -> bool {
        !self.as_slice().is_empty()
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    cairnfs_fuzz::block_on(driver::run(input.iter(), None));
});
