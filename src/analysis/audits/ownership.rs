//! Whose the rows of each resource are, as the schema's foreign keys tell it.

use std::collections::BTreeMap;

use crate::analysis::facts::{Field, Resources, bare_name};
use crate::analysis::limits::Limit;
use crate::analysis::words::{self, WORDS};

pub struct Owners<'r> {
    pub schema: &'r Resources,
    owners: BTreeMap<String, Owner<'r>>,
}

#[derive(Clone)]
pub struct Owner<'r> {
    pub by: Ownership,
    /// The field that says so.
    pub field: &'r Field,
}

#[derive(Clone, PartialEq)]
pub enum Ownership {
    /// The field names one user.
    Person,
    /// The field is in this other resource, which lists the row's members.
    Members(String),
    /// The field points at a row of this resource, which has an owner.
    Parent(String),
    /// The field is named like a tenant's, and the schema shows no more.
    Tenant,
}

impl<'r> Owners<'r> {
    pub fn of(schema: &'r Resources) -> Self {
        let mut found = Self { schema, owners: BTreeMap::new() };
        let members = found.memberships();
        found.settle(|found, name| found.person(name).or_else(|| members.get(name).cloned()));
        for _ in 0..Limit::Parents.most() {
            found.settle(Self::parent);
        }
        found.settle(|found, name| {
            let field = found.schema.fields_of(name).iter().find(|field| WORDS.tenant.is_meant_by(&field.name))?;
            Some(Owner { by: Ownership::Tenant, field })
        });
        found
    }

    fn settle(&mut self, owner_of: impl Fn(&Self, &str) -> Option<Owner<'r>>) {
        let open = self.schema.names().filter(|name| !self.owners.contains_key(*name) && !self.schema.is_account(name));
        let found: Vec<_> = open.filter_map(|name| Some((name.to_owned(), owner_of(self, name)?))).collect();
        self.owners.extend(found);
    }

    /// The fields that point at users who have a say, unlike a reviewer or the last editor.
    fn user_fields(&self, resource: &str) -> impl Iterator<Item = &'r Field> + use<'r> {
        let schema = self.schema;
        schema.fields_of(resource).iter().filter(move |field| {
            WORDS.personal_owner.is_meant_by(&field.name)
                || (schema.target_of(field).is_some_and(|target| schema.is_account(&target))
                    && !WORDS.bystander.matches(&field.name))
        })
    }

    fn person(&self, resource: &str) -> Option<Owner<'r>> {
        let rank = |it: &&Field| (it.is_many, !WORDS.personal_owner.is_meant_by(&it.name), !words::names_key(&it.name));
        let field = self.user_fields(resource).min_by_key(rank)?;
        Some(Owner {
            by: if field.is_many { Ownership::Members(resource.to_owned()) } else { Ownership::Person },
            field,
        })
    }

    /// Each resource that a link table, or a field of the users' own, gives members.
    fn memberships(&self) -> BTreeMap<String, Owner<'r>> {
        let mut found = BTreeMap::new();
        for link in self.schema.names() {
            let (is_account, user) = (self.schema.is_account(link), self.user_fields(link).next());
            for field in self.schema.fields_of(link).iter().filter(|_| is_account || user.is_some()) {
                let Some(target) = self.schema.target_of(field) else { continue };
                let is_member = if is_account { WORDS.tenant.has(&target) } else { self.lists_members(link, &target) };
                if is_member && target != link {
                    let field = user.filter(|_| !is_account).unwrap_or(field);
                    found.entry(target).or_insert(Owner { by: Ownership::Members(link.to_owned()), field });
                }
            }
        }
        found
    }

    /// A review also joins a user to a book, and does not make the book theirs.
    fn lists_members(&self, link: &str, target: &str) -> bool {
        let rest = link.replacen(target, "", 1);
        let has_role = self.schema.fields_of(link).iter().any(|field| WORDS.rank_field.is_meant_by(&field.name));
        let is_named = WORDS.membership.iter().any(|word| rest.contains(word.as_str()));
        let joins_tenant = WORDS.tenant.has(target) && (has_role || rest.contains("user"));
        let gives_role = has_role && rest != link && rest.contains("user");
        (is_named || joins_tenant || gives_role) && !WORDS.rank_field.has(target)
    }

    fn parent(&self, resource: &str) -> Option<Owner<'r>> {
        let fields = self.schema.fields_of(resource).iter().filter(|field| !field.is_many);
        let parents = fields.filter_map(|field| Some((field, self.schema.target_of(field)?)));
        let owned = parents.filter(|(_, parent)| self.owners.contains_key(parent));
        let (field, parent) = owned.min_by_key(|(field, _)| !words::names_key(&field.name))?;
        Some(Owner { by: Ownership::Parent(parent), field })
    }

    pub fn owner(&self, resource: &str) -> Option<&Owner<'r>> {
        self.owners.get(&self.schema.known_as(resource))
    }

    /// Whether the schema leads from each row to the users whose it is.
    pub fn is_owned(&self, resource: &str) -> bool {
        self.schema.is_account(resource) || self.owner(resource).is_some_and(|owner| owner.by != Ownership::Tenant)
    }

    /// Whether the schema declares it, and with no way to an owner.
    pub fn is_catalogue(&self, resource: &str) -> bool {
        !self.schema.fields_of(resource).is_empty()
            && !self.schema.is_account(resource)
            && self.owner(resource).is_none()
    }

    /// Whether it, or a record that it lies under, has a field by which its owner shows it to all.
    pub fn can_be_published(&self, resource: &str) -> bool {
        let mut fields =
            [resource].into_iter().chain(self.ancestors(resource)).flat_map(|it| self.schema.fields_of(it));
        fields.any(|field| WORDS.published.matches(&field.name))
    }

    /// Whether its rows make users members of something.
    pub fn is_membership(&self, resource: &str) -> bool {
        let link = self.schema.known_as(resource);
        let mut targets = self.schema.fields_of(&link).iter().filter_map(|field| self.schema.target_of(field));
        self.user_fields(&link).next().is_some() && targets.any(|target| self.lists_members(&link, &target))
    }

    /// Whether the column names the one user whose the row is.
    pub fn is_owner_column(&self, resource: &str, column: &str) -> bool {
        self.owner(resource)
            .is_some_and(|it| it.by == Ownership::Person && bare_name(&it.field.name) == bare_name(column))
    }

    /// The resources that it is owned through, nearest first.
    pub fn ancestors(&self, resource: &str) -> impl Iterator<Item = &str> {
        let parent = |name: &str| match &self.owner(name)?.by {
            Ownership::Parent(parent) => Some(parent.as_str()),
            _ => None,
        };
        std::iter::successors(parent(resource), move |name| parent(name))
    }

    /// Whether its rows lie under `other`, which is a resource or a name such as `project_id`.
    pub fn lies_under(&self, resource: &str, other: &str) -> bool {
        let other = self.schema.known_as(&bare_name(other));
        let points_at = |name: &str| self.schema.points_at(name, &other);
        points_at(resource) || self.ancestors(resource).any(points_at)
    }

    /// The fields that lead from a row to its owner, such as `note.owner`.
    pub fn path(&self, resource: &str) -> Option<String> {
        let owners = [resource].into_iter().chain(self.ancestors(resource)).filter_map(|name| self.owner(name));
        let fields: Vec<_> = owners.filter(|it| !matches!(it.by, Ownership::Members(_))).map(|it| it.field).collect();
        let (last, parents) = fields.split_last()?;
        let relation = |name: &'r str| name.strip_suffix("_id").or(name.strip_suffix("Id")).unwrap_or(name);
        let names = parents.iter().map(|field| relation(&field.name)).chain([last.name.as_str()]);
        Some(names.collect::<Vec<_>>().join("."))
    }
}
