//! `wit/` as text, for the test that it only grows and for its reference.

mod promises;
mod reference;

use std::collections::BTreeSet;
use std::path::Path;

use wit_parser::{
    Docs, Function, FunctionKind, Handle, Interface, Resolve, Type, TypeDef, TypeDefKind, TypeId,
    World, WorldItem,
};

struct Contract(Resolve);

impl Contract {
    fn read(folder: &Path) -> Self {
        let mut resolve = Resolve::new();
        resolve.push_dir(folder).unwrap();
        Self(resolve)
    }

    fn interfaces(&self) -> Vec<(&str, &Interface)> {
        let all = self.0.interfaces.iter().map(|(_, one)| (one.name.as_deref().unwrap(), one));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|(name, _)| *name);
        all
    }

    /// The types that an interface defines, without those that it only uses.
    fn types<'a>(
        &'a self,
        interface: &'a Interface,
    ) -> impl Iterator<Item = (TypeId, &'a TypeDef)> {
        let types = interface.types.values().map(|&id| (id, &self.0.types[id]));
        types.filter(|(_, def)| !matches!(def.kind, TypeDefKind::Type(Type::Id(_))))
    }

    fn name(&self, ty: &Type) -> String {
        let Type::Id(id) = ty else { return format!("{ty:?}").to_lowercase() };
        let def = &self.0.types[*id];
        let or_blank = |ty: &Option<Type>| ty.as_ref().map_or("_".into(), |ty| self.name(ty));
        match (&def.name, &def.kind) {
            (Some(name), _) => name.clone(),
            (_, TypeDefKind::List(item)) => format!("list<{}>", self.name(item)),
            (_, TypeDefKind::Option(item)) => format!("option<{}>", self.name(item)),
            (_, TypeDefKind::Result(r)) => {
                format!("result<{}, {}>", or_blank(&r.ok), or_blank(&r.err))
            }
            (_, TypeDefKind::Tuple(t)) => {
                format!("tuple<{}>", list(t.types.iter().map(|ty| self.name(ty))))
            }
            (_, TypeDefKind::Handle(Handle::Own(id))) => self.name(&Type::Id(*id)),
            (_, TypeDefKind::Handle(Handle::Borrow(id))) => {
                format!("borrow<{}>", self.name(&Type::Id(*id)))
            }
            (_, other) => panic!("teach this test to write {other:?}"),
        }
    }

    /// The keyword of a type, and its fields or cases in order.
    fn members<'a>(&self, def: &'a TypeDef) -> (&'static str, Vec<(String, &'a Docs)>) {
        match &def.kind {
            TypeDefKind::Record(record) => {
                let fields = record.fields.iter();
                (
                    "record",
                    fields
                        .map(|f| (format!("{}: {}", f.name, self.name(&f.ty)), &f.docs))
                        .collect(),
                )
            }
            TypeDefKind::Variant(variant) => {
                let payload = |ty: Option<Type>| {
                    ty.map(|ty| format!("({})", self.name(&ty))).unwrap_or_default()
                };
                (
                    "variant",
                    variant
                        .cases
                        .iter()
                        .map(|c| (c.name.clone() + &payload(c.ty), &c.docs))
                        .collect(),
                )
            }
            TypeDefKind::Enum(e) => {
                ("enum", e.cases.iter().map(|c| (c.name.clone(), &c.docs)).collect())
            }
            TypeDefKind::Type(ty) => {
                ("type", vec![(self.name(ty), const { &Docs { contents: None } })])
            }
            TypeDefKind::Resource => ("resource", Vec::new()),
            other => panic!("teach this test to write {other:?}"),
        }
    }

    fn signature(&self, function: &Function) -> String {
        let is_method = matches!(function.kind, FunctionKind::Method(_));
        let params = function.params.iter().skip(usize::from(is_method));
        let params = list(params.map(|param| format!("{}: {}", param.name, self.name(&param.ty))));
        let result =
            function.result.map(|ty| format!(" -> {}", self.name(&ty))).unwrap_or_default();
        let mark = if matches!(function.kind, FunctionKind::Static(_)) { "static " } else { "" };
        format!("{mark}{}({params}){result}", function.item_name())
    }

    fn imports<'a>(&'a self, world: &'a World) -> BTreeSet<&'a str> {
        let name = |item: &WorldItem| match item {
            WorldItem::Interface { id, .. } => self.0.interfaces[*id].name.as_deref(),
            _ => None,
        };
        world.imports.values().filter_map(name).collect()
    }

    fn exports(world: &World) -> impl Iterator<Item = &Function> {
        world.exports.values().map(|item| match item {
            WorldItem::Function(function) => function,
            other => panic!("teach this test to write {other:?}"),
        })
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
