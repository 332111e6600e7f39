//! The predictions for programs. They hold every host and every limit, wanted or not.

use serde_json::{Value, json};

use super::outlook::Outlook;
use crate::rules::hosts::{Finding, Forecast, Offer, Prediction};

pub fn of(outlook: &Outlook) -> Value {
    let mut hosts = Vec::new();
    for forecast in &outlook.forecasts {
        hosts.extend(forecast.predictions.iter().map(|one| host(forecast, one, outlook.is_asked(one.host))));
    }
    hosts.into()
}

fn host(forecast: &Forecast, prediction: &Prediction, is_asked: bool) -> Value {
    let host = prediction.host;
    let tools = forecast.tools.iter().flatten().zip(&prediction.offers);
    let (own, shared): (Vec<_>, Vec<_>) = prediction.findings.iter().partition(|finding| host.owns(finding.limit));
    let listed = |findings: Vec<&Finding>| findings.into_iter().map(|one| finding(one, prediction)).collect::<Value>();
    json!({
        "host": host.id,
        "title": host.title,
        "version": host.version,
        "server": forecast.server,
        "tools": tools.map(|(listed, offer)| tool(listed, offer.as_ref(), is_asked)).collect::<Value>(),
        "findings": listed(own),
        "shared_findings": listed(shared),
    })
}

fn tool(listed: &Offer, offer: Option<&Offer>, is_asked: bool) -> Value {
    let mut fields = json!({"tool": listed.name, "offered": offer.is_some()});
    if let Some(Offer { name, description, schema }) = offer.filter(|_| is_asked) {
        fields["sent"] = json!({"name": name, "description": description, "inputSchema": schema});
    }
    fields
}

fn finding(finding: &Finding, prediction: &Prediction) -> Value {
    let limit = finding.limit;
    json!({
        "id": limit.id,
        "tool": finding.tool,
        "effect": limit.effect,
        "message": finding.fault.message,
        "fix": limit.fix,
        "version": limit.version,
        "observed": limit.observed,
        "by_default": prediction.host.counts_by_default(limit),
    })
}
