//! The search over chains of methods. It sees only indices and scores.
