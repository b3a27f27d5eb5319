pub(super) mod keep_both;
pub(super) mod three_way;
