//! The commands that begin with a slash, and need no model.

use anyhow::{Context as _, bail};

use super::completion::COMMANDS;
use super::resume;
use super::state::Chat;
use super::words::suggest;
use crate::chat::{Host, State, Supplied};
use crate::report::kit::style::{BOLD, DIM};
use crate::report::traffic::{self, Detail, Filter, Printer, Summary};
use crate::sys::lang::{Lang, tell};

/// How many exchanges `/log` shows unless told.
const LOG_LENGTH: usize = 20;

impl Chat {
    pub async fn run_command(&self, name: &str, rest: &str, host: Option<&mut Host>) -> anyhow::Result<()> {
        // A script should get the same answer however fast the servers start.
        if !self.screen.is_interactive() && matches!(name, "/servers" | "/log") {
            self.wait_for_servers("").await;
        }
        let result = match name.to_lowercase().as_str() {
            "/tools" => self.tools(rest).await?,
            "/prompts" => self.prompts(rest).await?,
            "/resources" => self.resources(rest).await?,
            "/resource" => self.resource(rest, host).await?,
            "/servers" => self.servers(),
            "/call" => self.call(rest).await?,
            "/log" => self.log(rest)?,
            "/usage" => self.usage(host.as_deref()),
            "/clear" => {
                self.has_begun.set(false);
                self.manager.refresh();
                if host.is_some_and(Host::clear) {
                    resume::forget()?;
                }
                tell!("The context is cleared.\n", "Se borró el contexto.\n")
            }
            "/help" | "/?" | "/" | "/ayuda" => help(),
            _ => {
                let hint = suggest(name, COMMANDS.map(|command| command.name), "/help");
                bail!(tell!("there is no command {name}; {hint}", "no existe el comando {name}; {hint}"))
            }
        };
        self.screen.print(&result);
        Ok(())
    }

    fn servers(&self) -> String {
        let mut text = String::new();
        for (spec, state) in self.manager.servers() {
            let state = match state {
                State::Starting => tell!("starting", "iniciando"),
                State::Failed(why) => tell!("not available: {why}", "no disponible: {why}"),
                State::Started { client, .. } if client.is_closed() => {
                    tell!("stopped; its next call starts it again", "detenido; la próxima llamada lo inicia de nuevo")
                }
                State::Started { client, tools } => {
                    let server = client.server();
                    let identity = self.screen.excerpt(&format!("{} {}", server.name, server.version), 80);
                    let (own, revision) =
                        (tools.iter().filter(|tool| Supplied::of(tool).is_none()).count(), server.revision);
                    tell!(
                        "ready, {own} tools, MCP {revision}, {identity}",
                        "listo, {own} herramientas, MCP {revision}, {identity}"
                    )
                }
            };
            text += &format!("{BOLD}{}{BOLD:#}: {}\n", self.screen.excerpt(&spec.name, 80), self.screen.clean(&state));
            if let Ok(target) = &spec.target {
                text += &format!("  {DIM}{}{DIM:#}\n", self.screen.clean(&self.recorder.redact(&target.to_string())));
            }
        }
        if text.is_empty() { tell!("There are no servers.\n", "No hay servidores.\n") } else { text }
    }

    fn log(&self, options: &str) -> anyhow::Result<String> {
        let (mut length, mut detail, mut filter) = (LOG_LENGTH, Detail::Brief, Filter::default());
        for option in options.split_whitespace() {
            let server = self.manager.servers().find(|(spec, _)| spec.name == option || spec.log_name == option);
            match (option, server) {
                ("all", _) => length = usize::MAX,
                ("full", _) => detail = Detail::Full,
                (_, Some((spec, _))) => filter.server = Some(spec.log_name.clone()),
                _ => {
                    length = option.parse().ok().with_context(|| {
                        tell!(
                            "/log takes a number, all, full or a server's name",
                            "/log admite un número, all, full o el nombre de un servidor"
                        )
                    })?
                }
            }
        }
        let records = self.recent.records();
        let exchanges = traffic::exchanges(&records, &filter);
        let shown = &exchanges[exchanges.len().saturating_sub(length)..];
        let mut printer = Printer::new(self.zone.clone(), detail);
        let text: String = shown.iter().map(|exchange| printer.exchange(exchange)).collect();
        let (shown, all) = (shown.len(), exchanges.len());
        let footer = tell!(
            "The last {shown} of {all}. Everything is in {log}.",
            "Los últimos {shown} de {all}. Todo está en {log}.",
            log = self.transcript.display()
        );
        Ok(format!("{text}{DIM}{footer}{DIM:#}\n{}", self.recent.caveat()))
    }

    fn usage(&self, host: Option<&Host>) -> String {
        let tokens = host.map(Host::tokens).unwrap_or_default();
        let total = tokens.total();
        let text = tell!(
            "Model requests: {requests}\nInput tokens:   {input} ({read} read from the cache, {written} written to it)\n\
             Output tokens:  {output}\nContext:        {context} tokens\n",
            "Solicitudes al modelo: {requests}\nTokens de entrada:     {input} ({read} leídos de la caché, {written} \
             escritos en ella)\nTokens de salida:      {output}\nContexto:              {context} tokens\n",
            requests = tokens.requests,
            input = total.input(),
            read = total.cache_read,
            written = total.cache_written,
            output = total.output,
            context = tokens.latest.input().saturating_add(tokens.latest.output),
        );
        let records = self.recent.records();
        let summary = Summary::of(&traffic::exchanges(&records, &Filter::default())).to_text();
        format!("{text}\n{summary}{}", self.recent.caveat())
    }
}

fn help() -> String {
    let rows = COMMANDS.map(|command| (command.name, Lang::spoken().pick(command.english, command.spanish)));
    let column = rows.iter().map(|(name, (arguments, _))| name.len() + arguments.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for (name, (arguments, purpose)) in rows {
        text += &format!("{BOLD}{name}{BOLD:#} {arguments:room$}  {purpose}\n", room = column - name.len());
    }
    let keys = tell!(
        "Anything else goes to the model. Tab completes, Up and Ctrl-R recall,\n\
         Alt-Enter adds a line, and Ctrl-C stops a reply or a tool.",
        "Todo lo demás va al modelo. Tab completa, Arriba y Ctrl-R recuperan líneas,\n\
         Alt-Enter agrega una línea y Ctrl-C detiene una respuesta o una herramienta."
    );
    format!("{text}\n{keys}\n")
}
