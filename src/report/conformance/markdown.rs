//! The report for a pull request or a job summary.

use super::{Finding, Report, stale_message, status_name};
use crate::report::escape::{markdown, markdown_block, markdown_code, own_markdown};

pub fn render(report: &Report) -> String {
    let mut out =
        format!("# MCP conformance of {}\n\n**{}**\n\n", markdown_code(&report.target), markdown(&report.conclusion()));
    out += "| | Passed | Failed | Warned | Known | Skipped |\n|---|--:|--:|--:|--:|--:|\n";
    for (title, tally) in report.summary() {
        let counts =
            [tally.passed, tally.failed, tally.warned, tally.excused, tally.skipped].map(|count| count.to_string());
        out += &format!("| {} | {} |\n", markdown(&title), counts.join(" | "));
    }
    out.extend(report.unchecked().iter().map(|note| format!("\nNote: {}\n", markdown(note))));
    for step in report.failed_steps() {
        out += &format!(
            "\n## fail: {}\n\n{} ({})\n",
            markdown(&step.title()),
            markdown(&step.message),
            markdown_code(&step.place())
        );
        if !step.differences.is_empty() {
            out += &format!("\n{}", markdown_block("text", &step.difference_lines().join("\n")));
        }
    }
    out.extend(
        report.stale.iter().map(|known| format!("\n## stale: `{}`\n\n{}\n", known.id, markdown(&stale_message(known)))),
    );
    out.extend(report.findings().iter().map(finding));
    for (title, entries) in report.sections() {
        let rows =
            entries.iter().map(|entry| (entry.label(), format!("`{}`", entry.check.rule.id), &entry.check.message));
        out += &table(&format!("Every check of {title}"), "", rows);
    }
    for (title, steps) in report.sessions() {
        let heading = format!("### {}\n\n", markdown(&title));
        out += &table(
            "Every step",
            &heading,
            steps.iter().map(|step| (status_name(step.status), markdown(&step.name), &step.message)),
        );
    }
    out
}

fn finding(finding: &Finding<'_>) -> String {
    let (entry, rule) = (finding.first, finding.first.check.rule);
    let mut out = format!(
        "\n## {}: `{}`\n\n{} ({})\n\n",
        entry.label(),
        rule.id,
        markdown(&entry.check.message),
        finding.extent()
    );
    if let Some(reason) = &entry.excuse {
        return out + &format!("- Reason: {}\n", markdown(reason));
    }
    out += &markdown_block("text", &entry.evidence.iter().map(|quote| format!("{quote}\n")).collect::<String>());
    out.push('\n');
    out.extend(finding.further_faults().into_iter().map(|message| format!("- Also: {}\n", markdown(message))));
    out += &format!("- Expected: {}\n- Fix: {}\n", own_markdown(rule.expected), own_markdown(rule.fix));
    out + &format!("- Spec: <{}>\n- Repeat: {}\n", rule.link(), markdown_code(&entry.command))
}

/// `summary` stands in HTML, so it must be text of our own.
fn table<'a>(summary: &str, heading: &str, rows: impl Iterator<Item = (&'a str, String, &'a String)>) -> String {
    let rows: String =
        rows.map(|(status, name, message)| format!("| {status} | {name} | {} |\n", markdown(message))).collect();
    format!(
        "\n<details><summary>{summary}</summary>\n\n{heading}| Status | Check | Note |\n|---|---|---|\n{rows}\n</details>\n"
    )
}
