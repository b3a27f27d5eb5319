//! Tests that use Cairn as its users do.
