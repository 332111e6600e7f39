//! The words of the block into which an SDK's findings fold.

use super::model::{Finding, Report};
use crate::sdk::Sdk;
use crate::sys::text::counted;

pub struct SdkBlock<'a> {
    pub sdk: &'static Sdk,
    /// Failures first. It is never empty.
    pub findings: Vec<Finding<'a>>,
}

impl<'a> SdkBlock<'a> {
    pub fn of(report: &'a Report) -> Option<Self> {
        let findings: Vec<_> = report.findings().into_iter().filter(Finding::is_from_sdk).collect();
        let sdk = report.sdk.filter(|_| !findings.is_empty())?;
        Some(Self { sdk, findings })
    }

    pub fn lead(&self) -> String {
        format!("{} that a minimal server on this SDK draws too", counted(self.findings.len(), "finding"))
    }

    /// Such as "TypeScript SDK 2.6.0".
    pub fn mended_in(&self, finding: &Finding<'_>) -> Option<String> {
        finding.mended_in().map(|release| format!("{} {release}", self.sdk.name))
    }
}
