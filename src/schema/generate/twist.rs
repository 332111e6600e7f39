//! The ways to vary a call that works, each in one argument.

use serde_json::Value;

use super::awkward;
use super::clues::Clues;
use super::draft::Focus;
use super::form::{Form, Shape, Slot};
use super::kind::Role;
use super::recipe::{Recipe, Source};

const MOST_TWISTS: usize = 1000;
/// Input that the schema forbids waits until this many allowed values of each argument have been tried.
const RANK_OF_FORBIDDEN: usize = 6;

#[derive(Clone, Debug)]
pub struct Twist {
    /// The changed slot, and what it takes to have that slot in the call.
    pub recipe: Recipe,
    /// It is meant to break the schema.
    pub is_forbidden: bool,
    has_been_tried: bool,
}

struct Finder<'a> {
    form: &'a Form,
    usual: &'a Recipe,
    /// Each with its place among those of its slot.
    ranked: Vec<(usize, Twist)>,
}

impl Twist {
    fn new(recipe: Recipe, is_forbidden: bool) -> Self {
        Self { recipe, is_forbidden, has_been_tried: false }
    }

    /// The arguments take turns, so that a short run reaches them all.
    pub fn all(form: &Form, usual: Option<&Recipe>) -> Vec<Self> {
        let none = Recipe::default();
        let mut finder = Finder { form, usual: usual.unwrap_or(&none), ranked: Vec::new() };
        finder.visit(&form.root, &none);
        finder.ranked.sort_by_key(|(rank, _)| *rank);
        finder.ranked.into_iter().map(|(_, twist)| twist).take(MOST_TWISTS).collect()
    }

    /// One for each value that a refusal has listed since this was last asked.
    pub fn advised(clues: &mut Clues, form: &Form) -> Vec<Self> {
        let untried = clues.experience.get_mut(&form.tool).map(|experience| std::mem::take(&mut experience.untried));
        untried.into_iter().flatten().map(|recipe| Self::new(recipe, false)).collect()
    }

    /// Asks for the page after an answer, with the cursor that it gave.
    pub fn next_page(clues: &Clues, form: &Form, focus: &Focus) -> Option<Self> {
        let slot = form.root.inner().into_iter().find(|slot| slot.kind.role == Role::Cursor)?;
        let (shelf, _) = focus.0.iter().find(|(shelf, _)| {
            let shelf = clues.shelves.get(*shelf);
            shelf.kind.role == Role::Cursor && !shelf.label.is_argument
        })?;
        Some(Self::new(Recipe::default().with(slot, Source::Shelf(*shelf)), false))
    }

    /// For a second turn. `None` if it has had that.
    pub fn retried(self) -> Option<Self> {
        (!self.has_been_tried).then_some(Self { has_been_tried: true, ..self })
    }

    /// Both changes at once. Where they meet, the other one holds.
    pub fn and(mut self, other: &Self) -> Self {
        for (slot, source) in &other.recipe.0 {
            if *source != Source::Present || !self.recipe.0.contains_key(slot) {
                self.recipe.0.insert(*slot, source.clone());
            }
        }
        Self { is_forbidden: self.is_forbidden || other.is_forbidden, ..self }
    }
}

impl Finder<'_> {
    /// `way` makes sure that what holds the slot is in the call.
    fn visit(&mut self, slot: &Slot, way: &Recipe) {
        let is_root = std::ptr::eq(slot, &self.form.root);
        for (rank, source) in awkward::allowed(self.form, slot, self.usual.get(slot)).into_iter().enumerate() {
            // Each option is its own path through the tool, so a long list of them is not left for last.
            let rank = if matches!(slot.shape, Shape::Options(_) | Shape::Union(_)) { rank / 4 } else { rank };
            self.add(rank, way.clone().with(slot, source), false);
        }
        for (rank, value) in awkward::forbidden(self.form, slot).into_iter().enumerate().filter(|_| !is_root) {
            self.add(RANK_OF_FORBIDDEN + 3 * rank, way.clone().with(slot, Source::Given(value)), true);
        }
        match &slot.shape {
            Shape::Object(members) => self.visit_members(members, &way.clone().with(slot, Source::Present)),
            Shape::Union(branches) => {
                for (index, branch) in branches.iter().enumerate() {
                    self.visit(branch, &way.clone().with(slot, Source::Branch(index)));
                }
            }
            _ => {
                for item in slot.inner() {
                    self.visit(item, &way.clone().with(slot, Source::Items(1)));
                }
            }
        }
    }

    fn visit_members(&mut self, members: &[Slot], way: &Recipe) {
        for (index, member) in members.iter().enumerate() {
            self.visit(member, way);
            if !member.is_optional && member.offered.is_empty() {
                self.add(RANK_OF_FORBIDDEN + 1, way.clone().with(member, Source::LeftOut), true);
            }
            // Models often send null for what they mean to leave out, so it is no fault to take that.
            if member.is_optional && !member.is_nullable {
                self.add(RANK_OF_FORBIDDEN, way.clone().with(member, Source::Given(Value::Null)), false);
            }
            if let Some(earlier) = members[..index].iter().rfind(|earlier| is_counterpart(earlier, member)) {
                let both = way.clone().with(earlier, Source::Present).with(member, Source::SameAs(earlier.id));
                self.add(2, both, false);
            }
        }
    }

    fn add(&mut self, rank: usize, recipe: Recipe, is_forbidden: bool) {
        self.ranked.push((rank, Twist::new(recipe, is_forbidden)));
    }
}

/// Such as `from` and `to`, or two ids.
fn is_counterpart(first: &Slot, second: &Slot) -> bool {
    let is_same_type = matches!(
        (&first.shape, &second.shape),
        (Shape::Text(_), Shape::Text(_)) | (Shape::Number(_), Shape::Number(_))
    );
    is_same_type && first.kind == second.kind
}
