//! One set of checks that every storage passes.
