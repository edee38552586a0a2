//! Numeric loops behind the Python methods.
pub mod forest;
pub mod neighbours;
pub mod trailing;
pub mod grnn;
pub mod hodrick_prescott;
pub mod linalg;
pub mod loess;
pub mod marquardt;
pub mod mars;
pub mod robust;
pub mod simd;
pub mod local;
