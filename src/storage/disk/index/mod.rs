pub(super) mod current;
pub(super) mod fault;
pub(super) mod marker;
pub(super) mod replay;
pub(super) mod run;
pub(super) mod runs;
pub(super) mod tables;
