//! `serve` and `data`.

#[cfg(unix)]
mod cluster;
mod durability;
mod files;
mod harness;
mod http;
mod peers;
#[cfg(unix)]
mod postgres;
mod protocol;
#[cfg(unix)]
mod render;
mod tools;

/// One suite for both stores. Each function takes a [`harness::Site`].
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod on_files {
            $(#[test]
            fn $test() {
                super::$test(&crate::serve::harness::Site::with_files());
            })*
        }

        #[cfg(unix)]
        mod on_postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(&crate::serve::cluster::Cluster::start().site());
            })*
        }

        #[cfg(unix)]
        mod through_pgbouncer {
            $(#[test]
            #[ignore = "needs PostgreSQL and PgBouncer"]
            fn $test() {
                super::$test(&crate::serve::cluster::Cluster::start().with_pooler().site());
            })*
        }
    };
}
use on_both_stores;
