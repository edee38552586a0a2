//! Numeric loops behind the Python methods.
pub mod boosting;
pub mod columns;
pub mod faults;
pub mod forest;
pub mod grnn;
pub mod hodrick_prescott;
pub mod local;
pub mod loess;
pub mod marquardt;
pub mod mars;
pub mod neighbours;
pub mod perceptron;
pub mod robust;
pub mod trailing;
