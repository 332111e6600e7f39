//! Runs the command that an entry has for printing its headers.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use tokio::io::AsyncReadExt;
use tokio::runtime::Builder;

use crate::cli::Context;
use crate::sys::lang::tell;
use crate::sys::process::{Pipes, ProcessSpec};

/// As in Claude Code.
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_BYTES: u64 = 1 << 20;

/// No error shows what the command printed, which may be a credential.
pub fn run(helper: &ProcessSpec, context: &Context) -> anyhow::Result<HeaderMap> {
    // Servers are chosen in plain functions, which cannot wait on the command's own runtime.
    let wait = || Builder::new_current_thread().enable_all().build()?.block_on(output_of(helper));
    let printed = std::thread::scope(|scope| scope.spawn(wait).join())
        .map_err(|_| anyhow!(tell!("its helper for headers failed", "su programa auxiliar de encabezados falló")))??;
    let fault = || {
        anyhow!(tell!(
            "its helper for headers must print a JSON object of header names and values",
            "su programa auxiliar de encabezados debe imprimir un objeto JSON con sus nombres y valores"
        ))
    };
    let mut headers = HeaderMap::new();
    for (name, value) in serde_json::from_slice::<BTreeMap<String, String>>(&printed).map_err(|_| fault())? {
        context.redactor().learn("token", &value);
        let (name, value) = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok()).ok_or_else(fault)?;
        headers.try_insert(name, value).map_err(|_| fault())?;
    }
    Ok(headers)
}

async fn output_of(helper: &ProcessSpec) -> anyhow::Result<Vec<u8>> {
    let (mut process, Pipes { stdin, stdout, mut stderr }) =
        helper.spawn().with_context(|| tell!("its helper for headers", "su programa auxiliar de encabezados"))?;
    drop(stdin);
    tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });
    let mut printed = Vec::new();
    let finish = async {
        stdout.take(MOST_BYTES + 1).read_to_end(&mut printed).await?;
        process.wait().await
    };
    let status = tokio::time::timeout(PATIENCE, finish).await;
    let status = status.map_err(|_| {
        anyhow!(tell!(
            "its helper for headers did not end within {} s",
            "su programa auxiliar de encabezados no terminó en {} s",
            PATIENCE.as_secs()
        ))
    })??;
    ensure!(
        printed.len() as u64 <= MOST_BYTES,
        tell!(
            "its helper for headers printed more than {} MiB",
            "su programa auxiliar de encabezados imprimió más de {} MiB",
            MOST_BYTES >> 20
        )
    );
    ensure!(
        status.success(),
        tell!(
            "its helper for headers failed ({status}); run it by itself to see why",
            "su programa auxiliar de encabezados falló ({status}); ejecútelo por separado para ver por qué"
        )
    );
    Ok(printed)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_helper_that_never_stops_printing_is_given_up() {
        let error = output_of(&ProcessSpec::new("yes", ["a"])).await.unwrap_err();
        assert_eq!(error.to_string(), "its helper for headers printed more than 1 MiB");
    }

    #[tokio::test(start_paused = true)]
    async fn a_helper_that_hangs_is_given_up() {
        let error = output_of(&ProcessSpec::new("sleep", ["600"])).await.unwrap_err();
        assert_eq!(error.to_string(), "its helper for headers did not end within 10 s");
    }
}
