//! A JSON Schema as a tree of types, which is all that the generators need of it.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Any,
    /// `null`, `boolean`, `integer`, `number` or `string`.
    Primitive(String),
    /// One value of an enum.
    Word {
        word: String,
        doc: String,
    },
    List(Box<Shape>),
    /// An object whose keys are free.
    Map(Box<Shape>),
    Object(Vec<Field>),
    Union(Vec<Shape>),
    Named(Box<Definition>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub key: String,
    pub doc: String,
    pub required: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: String,
    pub doc: String,
    pub shape: Shape,
    /// For a type that a document may write in part, its name as a job has it, with every key.
    pub whole: Option<String>,
}

impl Shape {
    pub fn of(root: &Value) -> Self {
        Self::read(root, root)
    }

    fn read(schema: &Value, root: &Value) -> Self {
        if let Some(reference) = schema["$ref"].as_str() {
            let target = root.pointer(&reference[1..]).unwrap();
            return Self::read(target, root).named(reference.rsplit('/').next(), target);
        }
        let read = |schema| Self::read(schema, root);
        let word = |word: &Value| Self::Word { word: text(word), doc: doc(schema) };
        let forms = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array());
        let shape = match (&schema["const"], &schema["enum"], &schema["type"], forms) {
            (value @ Value::String(_), ..) => word(value),
            (_, Value::Array(words), ..) => Self::union(words.iter().map(word)),
            (.., kind @ Value::String(_), _) => Self::of_type(kind, schema, root),
            (.., Value::Array(kinds), _) => {
                Self::union(kinds.iter().map(|kind| Self::of_type(kind, schema, root)))
            }
            (.., Some(forms)) => Self::union(forms.iter().map(read)),
            _ => Self::Any,
        };
        shape.named(schema["title"].as_str(), schema)
    }

    fn of_type(kind: &Value, schema: &Value, root: &Value) -> Self {
        let inner = |key: &str| Box::new(Self::read(&schema[key], root));
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let field = |(key, value): (&String, &Value)| Field {
            key: key.clone(),
            doc: doc(value),
            required: required.iter().any(|name| name == key),
            shape: Self::read(value, root),
        };
        match (text(kind).as_str(), schema["properties"].as_object()) {
            ("array", _) => Self::List(inner("items")),
            ("object", Some(fields)) => Self::Object(fields.iter().map(field).collect()),
            ("object", None) => Self::Map(inner("additionalProperties")),
            (kind, _) => Self::Primitive(kind.to_owned()),
        }
    }

    fn union(forms: impl Iterator<Item = Self>) -> Self {
        let mut forms: Vec<_> = forms.flat_map(|form| form.forms().to_vec()).collect();
        if forms.len() == 1 { forms.remove(0) } else { Self::Union(forms) }
    }

    /// A name for a string or a list would only be one more thing to look up.
    fn named(self, name: Option<&str>, schema: &Value) -> Self {
        let is_plain = |form: &Self| matches!(form, Self::Primitive(_) | Self::List(_));
        match name.filter(|_| !self.forms().iter().all(is_plain)) {
            Some(name) => {
                let (name, doc) = (name.to_owned(), doc(schema));
                Self::Named(Box::new(Definition { name, doc, shape: self, whole: None }))
            }
            None => self,
        }
    }

    /// The members of a union, or else itself.
    pub fn forms(&self) -> &[Self] {
        match self {
            Self::Union(forms) => forms,
            single => std::slice::from_ref(single),
        }
    }

    /// Visits each named type within it, after those that the type uses.
    pub fn visit(&mut self, visitor: &mut impl FnMut(&mut Definition)) {
        match self {
            Self::Any | Self::Primitive(_) | Self::Word { .. } => {}
            Self::List(inner) | Self::Map(inner) => inner.visit(visitor),
            Self::Object(fields) => fields.iter_mut().for_each(|field| field.shape.visit(visitor)),
            Self::Union(forms) => forms.iter_mut().for_each(|form| form.visit(visitor)),
            Self::Named(definition) => {
                definition.shape.visit(visitor);
                visitor(definition);
            }
        }
    }
}

/// Each named type in `roots` once, after those that it uses.
pub fn definitions(roots: impl IntoIterator<Item = Shape>) -> Vec<Definition> {
    let mut all: Vec<Definition> = Vec::new();
    for mut root in roots {
        root.visit(&mut |found| match all.iter().find(|known| known.name == found.name) {
            Some(known) => assert_eq!(known, found, "two types have one name"),
            None => all.push(found.clone()),
        });
    }
    all
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn doc(schema: &Value) -> String {
    text(&schema["description"]).split_whitespace().collect::<Vec<_>>().join(" ")
}
