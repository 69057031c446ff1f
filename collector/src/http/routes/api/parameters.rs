//! The OpenAPI descriptions of the parameters whose names or values come from tables.

use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn, ParameterStyle};
use utoipa::openapi::schema::{
    AdditionalProperties, ArrayBuilder, KnownFormat, ObjectBuilder, SchemaFormat, Type,
};
use utoipa::openapi::{Ref, RefOr, Required, Schema};

use crate::analytics::{Dimension, MAX_KEYS, Phase, Sort};

/// With the sessions' own dimensions, these are listed on every route. All would fill a book.
const COMMON_DIMENSIONS: [&str; 4] =
    ["gpuName", "modelId", "architectureClassName", "terminationKind"];

const BY: &str = "One dimension, or two with a comma between. `/api/v1/fields` lists them all, \
                  and each is also a filter.";

macro_rules! parameters {
    ($($name:ident => $list:expr;)+) => {$(
        pub(super) struct $name;

        impl IntoParams for $name {
            fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
                $list.into_iter().map(ParameterBuilder::build).collect()
            }
        }
    )+};
}

parameters! {
    DayRange => days();
    Filters => days().into_iter().chain(first_seen()).chain(dimensions()).chain([counted()]);
    DeletionFilter => [deletion_filter()];
    By => [by()];
    RequiredBy => [by().required(Required::True)];
    SortBy => [one_of("sort", "`lastSeen` if absent.", Sort::ALL.map(Sort::name))];
    OfPhase => [
        one_of("phase", "What was timed.", Phase::all().iter().map(|phase| phase.name))
            .required(Required::True)
    ];
    OfGroup => [
        parameter("of", "The group of counts.", Ref::from_schema_name("GroupOfCounts"))
            .required(Required::True)
    ];
}

fn parameter(name: &str, description: &str, schema: impl Into<RefOr<Schema>>) -> ParameterBuilder {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Query)
        .required(Required::False)
        .description(Some(description))
        .schema(Some(schema))
}

fn string() -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String)
}

fn one_of(
    name: &str,
    description: &str,
    values: impl IntoIterator<Item = impl Into<serde_json::Value>>,
) -> ParameterBuilder {
    parameter(name, description, string().enum_values(Some(values)))
}

/// `Dimension` depends on the manifests, so it joins the document when that is served.
fn by() -> ParameterBuilder {
    let names = ArrayBuilder::new()
        .items(Ref::from_schema_name("Dimension"))
        .min_items(Some(1))
        .max_items(Some(MAX_KEYS));
    parameter("by", BY, names)
        .style(Some(ParameterStyle::Form))
        .explode(Some(false))
        .example(Some(vec!["gpuName"].into()))
}

fn day() -> ObjectBuilder {
    string().format(Some(SchemaFormat::KnownFormat(KnownFormat::Date)))
}

fn days() -> [ParameterBuilder; 2] {
    [
        parameter("from", "The first UTC day. Counts are the increase from its start.", day()),
        parameter("to", "The last UTC day, inclusive.", day()),
    ]
}

/// A day is taken too.
fn moment() -> ObjectBuilder {
    string().format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime)))
}

fn first_seen() -> [ParameterBuilder; 2] {
    [
        parameter("firstSeenFrom", "First seen at this moment or later.", moment()),
        parameter("firstSeenTo", "First seen at this moment or earlier.", moment()),
    ]
}

fn counted() -> ParameterBuilder {
    let description = "Only the sessions whose counts in this group rose on those days.";
    parameter("counted", description, ArrayBuilder::new().items(Ref::from_schema_name("Counted")))
}

fn listed_dimensions() -> impl Iterator<Item = &'static Dimension> {
    Dimension::fixed().iter().filter(|dimension| {
        dimension.group == "session" || COMMON_DIMENSIONS.contains(&dimension.name.as_str())
    })
}

fn dimensions() -> impl Iterator<Item = ParameterBuilder> {
    listed_dimensions().map(|dimension| {
        let or_unknown = dimension.values.iter().map(String::as_str).chain([""]);
        let value = string().enum_values(dimension.is_strict.then_some(or_unknown));
        let description =
            format!("{} Repeat it for any of; empty is unknown.", dimension.description);
        parameter(&dimension.name, &description, ArrayBuilder::new().items(value))
    })
}

/// One object, since separate parameters cannot say that at least one is needed.
fn deletion_filter() -> ParameterBuilder {
    let days = ObjectBuilder::new().property("from", day()).property("to", day());
    let days = days.property("firstSeenFrom", moment()).property("firstSeenTo", moment());
    let filter = listed_dimensions().fold(days, |filter, dimension| {
        let values = dimension.is_strict.then(|| dimension.values.clone());
        filter.property(&dimension.name, string().min_length(Some(1)).enum_values(values))
    });
    let filter = filter
        .min_properties(Some(1))
        .additional_properties(Some(AdditionalProperties::FreeForm(false)));
    parameter("filter", "The filters of the list, each as a parameter of its own.", filter)
        .style(Some(ParameterStyle::Form))
        .explode(Some(true))
        .required(Required::True)
}
