//! Numeric loops behind the Python methods.
