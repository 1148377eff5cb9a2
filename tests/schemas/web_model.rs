//! Generates the web board's types. It is compiled into `host/src/web`, whose types are private.

mod generated;
#[allow(dead_code, reason = "the other generators use the rest")]
mod shape;
mod typescript;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use super::{history, runs, tickets};
use shape::Shape;

fn sent<T: JsonSchema>() -> Shape {
    let generator = SchemaSettings::default().for_serialize().into_generator();
    Shape::of(generator.into_root_schema_for::<T>().as_value())
}

#[test]
fn the_generated_model_of_the_web_board_is_current() {
    let definitions = shape::definitions([
        sent::<tickets::Column>(),
        sent::<tickets::TicketPage>(),
        sent::<history::TranscriptTail>(),
        sent::<runs::Overview>(),
        sent::<runs::RunPage>(),
    ]);
    let module = typescript::module("What the routes of host/src/web send.", &definitions);
    generated::assert_current("web/src/model.ts", &module);
}
