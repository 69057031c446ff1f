//! Groups of fields, and the `fields!` macro that declares one.

use schemars::{Schema, json_schema};
use serde::ser::SerializeMap;
use serde_json::{Map, Value};

use super::{Object, Reader};
use crate::Rule;

/// Fields that share a JSON object, alone or beside other groups.
pub(crate) trait Group: Sized {
    fn any_in(object: &Object<'_>) -> bool;
    fn read_fields(object: &mut Object<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule>;
    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
    fn plain_fields(&self, map: &mut Map<String, Value>);
    fn describe(shape: &mut Shape);
}

/// Where a member of a group sits in the group's object: under a key, or [`Inline`].
pub(crate) trait Place<T> {
    fn is_in(&self, object: &Object<'_>) -> bool;
    fn read(self, object: &mut Object<'_>, reader: &mut Reader<'_>) -> Result<T, Rule>;
    fn write<M: SerializeMap>(self, value: &T, map: &mut M) -> Result<(), M::Error>;
    fn plain(self, value: &T, map: &mut Map<String, Value>);
    fn describe(self, doc: &str, shape: &mut Shape);
}

/// The member is a group whose fields sit beside its parent's.
pub(crate) struct Inline;

impl<G: Group> Place<G> for Inline {
    fn is_in(&self, object: &Object<'_>) -> bool {
        G::any_in(object)
    }

    fn read(self, object: &mut Object<'_>, reader: &mut Reader<'_>) -> Result<G, Rule> {
        G::read_fields(object, reader)
    }

    fn write<M: SerializeMap>(self, group: &G, map: &mut M) -> Result<(), M::Error> {
        group.write_fields(map)
    }

    fn plain(self, group: &G, map: &mut Map<String, Value>) {
        group.plain_fields(map);
    }

    fn describe(self, _: &str, shape: &mut Shape) {
        G::describe(shape);
    }
}

/// An optional group is all or nothing: any one of its fields makes the rest required.
impl<G: Group> Group for Option<G> {
    fn any_in(object: &Object<'_>) -> bool {
        G::any_in(object)
    }

    fn read_fields(object: &mut Object<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        G::any_in(object).then(|| G::read_fields(object, reader)).transpose()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        self.as_ref().map_or(Ok(()), |group| group.write_fields(map))
    }

    fn plain_fields(&self, map: &mut Map<String, Value>) {
        if let Some(group) = self {
            group.plain_fields(map);
        }
    }

    fn describe(shape: &mut Shape) {
        let mut group = Shape::default();
        G::describe(&mut group);
        // Each field needs the next, in a ring, so any one needs them all.
        for (name, next) in group.required.iter().zip(group.required.iter().cycle().skip(1)) {
            shape.dependent.insert((*name).to_owned(), vec![*next].into());
        }
        shape.properties.append(&mut group.properties);
    }
}

/// The JSON Schema of an object, built up a field at a time.
#[derive(Default)]
pub(crate) struct Shape {
    properties: Map<String, Value>,
    required: Vec<&'static str>,
    dependent: Map<String, Value>,
}

impl Shape {
    pub(crate) fn add(&mut self, name: &'static str, schema: Schema, is_required: bool) {
        self.properties.insert(name.to_owned(), schema.into());
        if is_required {
            self.required.push(name);
        }
    }

    pub(crate) fn into_schema(self, doc: &str) -> Schema {
        let mut schema = json_schema!({
            "description": doc.trim(),
            "type": "object",
            "properties": self.properties,
            "additionalProperties": false,
        });
        if !self.required.is_empty() {
            schema.insert("required".into(), self.required.into());
        }
        if !self.dependent.is_empty() {
            schema.insert("dependentRequired".into(), self.dependent.into());
        }
        schema
    }
}

/// Declares groups of fields. Each member is `PLACE => name: Type`, with an optional `= default`.
///
/// A place is `required(name)`, `optional(name)`, `defaulted(name)`, `json_text(name, max)`
/// or `Inline`. Fields are written in the order of their declaration.
macro_rules! fields {
    ($(
        $(#[doc = $doc:literal])+
        pub struct $name:ident {$(
            $(#[doc = $field_doc:literal])+
            $place:ident $(($($key:tt)+))? => $field:ident: $type:ty $(= $default:expr)?,
        )+}
    )+) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[doc = $field_doc])+ pub $field: $type,)+
        }

        const _: () = {
            use serde::ser::SerializeMap;
            use serde_json::{Map, Value};
            use $crate::Rule;
            use $crate::declare::{Field, Group, Json, Object, Place, Reader, Shape};

            impl $name {
                /// The fields as the collector's API shows them: JSON held in a string is
                /// expanded and loses its `Json` suffix, and an empty string is null.
                pub fn to_plain(&self) -> Value {
                    let mut map = Map::new();
                    self.plain_fields(&mut map);
                    Value::Object(map)
                }
            }

            impl Default for $name {
                fn default() -> Self {
                    Self { $($field: fields!(@default $($default)?),)+ }
                }
            }

            impl Group for $name {
                fn any_in(object: &Object<'_>) -> bool {
                    $(Place::<$type>::is_in(&$place $(($($key)+))?, object))||+
                }

                fn read_fields(object: &mut Object<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
                    Ok(Self { $($field: Place::read($place $(($($key)+))?, object, reader)?,)+ })
                }

                fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
                    $(Place::write($place $(($($key)+))?, &self.$field, map)?;)+
                    Ok(())
                }

                fn plain_fields(&self, map: &mut Map<String, Value>) {
                    $(Place::plain($place $(($($key)+))?, &self.$field, map);)+
                }

                fn describe(shape: &mut Shape) {
                    $(Place::<$type>::describe($place $(($($key)+))?, concat!($($field_doc),+), shape);)+
                }
            }

            impl Field for $name {
                fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
                    let mut object = Object::of(value)?;
                    let group = Self::read_fields(&mut object, reader)?;
                    object.finish(reader);
                    Ok(group)
                }

                fn schema() -> schemars::Schema {
                    let mut shape = Shape::default();
                    <Self as Group>::describe(&mut shape);
                    shape.into_schema(concat!($($doc),+))
                }

                fn plain(&self) -> Value {
                    self.to_plain()
                }
            }

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                    let mut map = to.serialize_map(None)?;
                    self.write_fields(&mut map)?;
                    map.end()
                }
            }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    Self::schema()
                }
            }
        };
    )+};
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}
