//! All that is known of what a server's tools accept, and how an answer adds to it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::draft::{Draft, Focus, Pick};
use super::experience::{self, Experience, Scores};
use super::form::{Effect, Form, Slot};
use super::harvest::Found;
use super::recipe::{Recipe, Source};
use super::refusal::Refusal;
use super::shelf::{Entry, Label, Origin, ShelfId, Shelves};
use super::{harvest, words};
use crate::mcp::unhandled;
use crate::transcript::mask::walk;

const MOST_FOLDERS: usize = 3;
const MOST_EXAMPLES_OF_A_TOOL: usize = 20;
const MOST_ORIGINS: usize = 20_000;
/// A shorter value, such as `1`, may stand for different things in different results.
pub const SHORTEST_UNIQUE: usize = 5;

#[derive(Clone, Default)]
pub struct Clues {
    pub(super) shelves: Shelves,
    /// Those that the server was given, as absolute paths.
    pub(super) folders: Vec<String>,
    pub(super) experience: HashMap<String, Experience>,
    /// The tools of one server tend to mean the same by an argument's name.
    pub(super) by_name: Scores<String>,
    examples: HashMap<String, Vec<Value>>,
    /// The values that the examples take from the environment, each after the `env.NAME` that stands for it.
    pub environment: Vec<(String, String)>,
    /// Where each text was first seen.
    origins: HashMap<String, (Origin, ShelfId)>,
    calls: usize,
}

impl Clues {
    pub fn add_folder(&mut self, folder: String) {
        if self.folders.len() < MOST_FOLDERS && !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
    }

    /// A value that holds for the whole run, such as an option of the server's command line.
    pub fn add_value(&mut self, name: &str, context: &str, value: Value) {
        let label =
            Label { tool: None, is_argument: false, name: words::split(name), context: words::subjects(context) };
        if let Some(shelf) = self.shelves.find_or_add(label, None) {
            self.shelves.put(shelf, Entry { value, origin: None, record: (0, 0), beside: Arc::new([]) }, false);
        }
    }

    /// The entries of `resources/list`.
    pub fn add_resources(&mut self, resources: &[Value]) {
        for resource in resources.iter().take(20).rev() {
            let Some(uri) = resource["uri"].as_str() else { continue };
            self.add_value("uri", "resource", uri.into());
            if let Some(path) = uri.strip_prefix("file://") {
                self.add_value("path", "", path.into());
            }
            // In `notes://inbox/7`, the words before the end say what kind of thing it is.
            let (kind, last) = uri.rsplit_once('/').unwrap_or_default();
            if !last.is_empty() {
                self.add_value("id", kind, last.into());
            }
            if resource["name"].is_string() {
                self.add_value("name", kind, resource["name"].clone());
            }
        }
    }

    /// A call that is known to work. A null in it stands for a value that is left to the generator.
    pub fn add_example(&mut self, tool: &str, arguments: Value) {
        for (name, value) in arguments.as_object().into_iter().flatten() {
            if value.is_string() || value.is_number() {
                self.add_value(name, tool, value.clone());
            }
        }
        let known = self.examples.entry(tool.to_owned()).or_default();
        if known.len() < MOST_EXAMPLES_OF_A_TOOL && !known.contains(&arguments) {
            known.push(arguments);
        }
    }

    /// Every text in the examples. Any of them may be a secret.
    pub fn example_texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        for arguments in self.examples.values().flatten() {
            walk::each_scalar(arguments, |_, value| texts.extend(value.as_str().map(str::to_owned)));
        }
        texts
    }

    pub fn examples(&self, form: &Form) -> Vec<Recipe> {
        let given = self.examples.get(&form.tool).into_iter().flatten();
        given.map(|arguments| Recipe::of_example(&form.root, arguments)).collect()
    }

    /// How the tool was last called with success, unless that has stopped working.
    pub fn working(&self, form: &Form) -> Option<&Recipe> {
        self.experience(form)?.working.as_ref()
    }

    /// The number that the next call gets.
    pub fn calls(&self) -> usize {
        self.calls
    }

    /// Takes in how a call ended. `response` is null if none came.
    pub fn learn(&mut self, form: &Form, draft: &Draft, response: &Value) -> Focus {
        let mut focus = Focus::default();
        if unhandled::has_succeeded(response) {
            if !draft.is_trial {
                self.learn_from_success(form, draft);
            }
            focus = self.shelve(form, draft, response);
        } else {
            self.learn_from_refusal(form, draft, &unhandled::words(response));
        }
        self.calls += 1;
        focus
    }

    /// For a new process, which may have none of the things that the old one had.
    pub fn forget_values(&mut self) {
        self.shelves.remove_what_tools_gave();
        self.origins.clear();
        for experience in self.experience.values_mut() {
            experience.mend = None;
        }
    }

    pub(super) fn is_folder(&self, path: &str) -> bool {
        path == "." || self.folders.iter().any(|folder| folder == path)
    }

    pub(super) fn experience(&self, form: &Form) -> Option<&Experience> {
        self.experience.get(&form.tool)
    }

    fn learn_from_success(&mut self, form: &Form, draft: &Draft) {
        self.experience.entry(form.tool.clone()).or_default().succeeded(draft);
        for (slot, source) in shareable(form, draft) {
            self.by_name.credit(slot.name.clone(), source);
        }
    }

    fn learn_from_refusal(&mut self, form: &Form, draft: &Draft, words: &str) {
        let refusal = Refusal::read(form, draft, words);
        let experience = self.experience.entry(form.tool.clone()).or_default();
        let advice = experience.read_advice(form, draft, &refusal, &self.folders);
        if draft.is_trial {
            return;
        }
        let had_worked = experience.working.as_ref() == Some(&draft.recipe);
        experience.refused(draft, &refusal, advice);
        for (slot, source) in shareable(form, draft).filter(|(slot, _)| refusal.blames(slot.id)) {
            self.by_name.blame(slot.name.clone(), source, experience::share_of_blame(slot.id, draft, &refusal));
        }
        // A later name, such as a sheet's, may only be missing from what an earlier one names.
        let first = draft.picks.iter().find(|pick| pick.is_from_shelf);
        if let Some(pick) = first.filter(|pick| refusal.misses_something && refusal.blames(pick.slot))
            && (had_worked || pick.is_likely)
        {
            self.shelves.remove(&pick.value);
        }
    }

    fn shelve(&mut self, form: &Form, draft: &Draft, response: &Value) -> Focus {
        let (call, slots) = (self.calls, form.slots());
        let beside: Arc<[Value]> = draft.picks.iter().map(|pick| pick.value.clone()).collect();
        let label = |is_argument, name, context| Label { tool: Some(form.tool.clone()), is_argument, name, context };
        let mut found = Vec::new();
        for pick in &draft.picks {
            let Some(slot) = slots.iter().find(|slot| slot.id == pick.slot) else { continue };
            if pick.value.as_str().is_some_and(|text| !text.is_empty()) || pick.is_from_shelf {
                let is_folder = pick.value.as_str().is_some_and(|text| self.is_folder(text));
                let made_here = (form.effect != Effect::Reads && !is_folder).then_some(Origin { call, locator: None });
                let origin = if pick.is_from_shelf { pick.origin.clone() } else { made_here };
                let label = label(true, slot.words.clone(), slot.context.clone());
                found.push((label, Some(slot.kind), pick.value.clone(), origin, 0));
            }
        }
        // Many a tool repeats the id that it was given, whether or not there is such a thing.
        let is_echo = |one: &Found| {
            let is_of_name = |pick: &&Pick| slots.iter().any(|slot| slot.id == pick.slot && slot.words == one.name);
            form.effect != Effect::Creates && draft.picks.iter().filter(is_of_name).any(|pick| pick.value == one.value)
        };
        for one in harvest::values_in(response).into_iter().filter(|one| !is_echo(one)) {
            let context = if one.context.is_empty() { form.subjects.clone() } else { one.context };
            let origin = Origin { call, locator: one.locator };
            found.push((label(false, one.name, context), None, one.value, Some(origin), one.record));
        }

        let mut focus = Focus::default();
        for (label, kind, value, origin, record) in found {
            if let Some(shelf) = self.shelves.find_or_add(label, kind) {
                let origin = self.first_origin(&value, origin, shelf);
                focus.0.push((shelf, Entry { value, origin, record: (call, record), beside: beside.clone() }));
            }
        }
        // The first of a list ends up on top, since it is the one that another run is surest to have.
        for (shelf, entry) in focus.0.iter().rev() {
            self.shelves.put(*shelf, entry.clone(), draft.is_trial);
        }
        // Of a deleted thing's names only the last is gone: those before it name what held it.
        if form.effect == Effect::Deletes
            && let Some(pick) = draft.picks.iter().rfind(|pick| pick.is_from_shelf)
        {
            self.shelves.remove(&pick.value);
        }
        focus
    }

    /// A value that many results repeat is owed to the call that first showed it.
    fn first_origin(&mut self, value: &Value, origin: Option<Origin>, shelf: ShelfId) -> Option<Origin> {
        match (value.as_str(), origin) {
            (Some(text), Some(origin)) if text.len() >= SHORTEST_UNIQUE && self.origins.len() < MOST_ORIGINS => {
                let (origin, source) = self.origins.entry(text.to_owned()).or_insert((origin, shelf));
                self.shelves.note_source(shelf, *source);
                Some(origin.clone())
            }
            (_, origin) => origin,
        }
    }
}

/// The sources of a call that another tool's argument of the same name could have too.
fn shareable<'a>(form: &'a Form, draft: &'a Draft) -> impl Iterator<Item = (&'a Slot, &'a Source)> {
    let used = form.slots().into_iter().filter_map(|slot| Some((slot, draft.recipe.get(slot)?)));
    used.filter(|(slot, source)| slot.text_bounds().is_some() && **source != Source::LeftOut)
}
