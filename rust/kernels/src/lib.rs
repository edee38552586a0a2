//! Numeric loops behind the Python methods.
pub mod forest;
pub mod grnn;
pub mod hodrick_prescott;
pub mod linalg;
pub mod local;
pub mod loess;
pub mod marquardt;
pub mod mars;
pub mod neighbours;
pub mod robust;
pub mod simd;
pub mod trailing;
