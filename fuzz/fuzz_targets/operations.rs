//! Sequences of operations, compared after each step with the model of the integration tests.
#![no_main]

#[path = "../../tests/it/model/driver.rs"]
mod driver;
#[path = "../../tests/it/model/reference.rs"]
mod reference;

/// About how many choices one step makes.
const BYTES_PER_STEP: usize = 12;

impl driver::Choices for std::slice::Iter<'_, u8> {
    fn below(&mut self, count: usize) -> usize {
        self.next().map_or(0, |byte| usize::from(*byte) % count)
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let steps = input.len().div_ceil(BYTES_PER_STEP);
    cairnfs_fuzz::block_on(driver::run(&mut input.iter(), "the input", steps, None));
});
