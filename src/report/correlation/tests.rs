//! The report, from captures built for the purpose.
