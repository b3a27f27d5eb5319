//! Servers that offer Cairn to other programs. They translate, and hold no rules about files.

pub mod mcp;
