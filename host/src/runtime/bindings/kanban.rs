use wasmtime::component::Resource;

use super::{Host, HostResult, TicketRef, TrapResult, wit::kanban};
use crate::kanban::{Board, Edit, Lane, Ticket};
use crate::state::Scope;

pub type EditRef = Resource<EditBuilder>;

/// An edit as the guest builds it. Its setters cannot fail, so its writes are checked at the end.
#[derive(Default)]
pub struct EditBuilder {
    edit: Edit,
    writes: Vec<(Scope, String, String)>,
}

impl EditBuilder {
    pub fn checked(mut self) -> crate::Result<Edit> {
        for (scope, key, value) in self.writes {
            self.edit.state.push(scope.prepare(&key, value)?);
        }
        Ok(self.edit)
    }
}

impl From<kanban::Lane> for Lane {
    fn from(lane: kanban::Lane) -> Self {
        match lane {
            kanban::Lane::Backlog => Self::Backlog,
            kanban::Lane::Todo => Self::Todo,
            kanban::Lane::InProgress => Self::InProgress,
            kanban::Lane::Done => Self::Done,
            kanban::Lane::Canceled => Self::Canceled,
        }
    }
}

impl From<Lane> for kanban::Lane {
    fn from(lane: Lane) -> Self {
        match lane {
            Lane::Backlog => Self::Backlog,
            Lane::Todo => Self::Todo,
            Lane::InProgress => Self::InProgress,
            Lane::Done => Self::Done,
            Lane::Canceled => Self::Canceled,
        }
    }
}

impl kanban::Host for Host {}

impl kanban::HostFields for Host {
    getters! { fields: Ticket;
        key -> String = fields.key.to_string();
        item -> Option<String> = fields.item.clone();
        title -> String = fields.title.clone();
        description -> String = fields.description.clone();
        lane -> kanban::Lane = fields.lane.into();
        labels -> Vec<String> = fields.labels.clone();
        outcome -> Option<String> = fields.outcome().map(|outcome| outcome.to_string());
        assignee -> Option<String> = fields.assignee.clone();
        parent -> Option<String> = fields.parent.map(String::from);
        project -> Option<String> = fields.project.clone();
        release -> Option<String> = fields.release.clone();
        deleted -> bool = fields.deleted;
    }

    on_drop!(Resource<Ticket>);
}

impl Host {
    /// The edit, once the task is charged for the `text` that is going into it.
    fn edit(&mut self, edit: &EditRef, text: &str) -> TrapResult<&mut Edit> {
        Ok(&mut self.grow(edit, text.len())?.edit)
    }
}

impl kanban::HostEdit for Host {
    fn new(&mut self) -> TrapResult<EditRef> {
        self.push(EditBuilder::default())
    }

    fn item(&mut self, edit: EditRef, item: String) -> TrapResult<()> {
        self.edit(&edit, &item).map(|edit| edit.item = Some(item))
    }

    fn title(&mut self, edit: EditRef, title: String) -> TrapResult<()> {
        self.edit(&edit, &title).map(|edit| edit.title = Some(title))
    }

    fn description(&mut self, edit: EditRef, description: String) -> TrapResult<()> {
        self.edit(&edit, &description).map(|edit| edit.description = Some(description))
    }

    fn lane(&mut self, edit: EditRef, lane: kanban::Lane) -> TrapResult<()> {
        self.table.get_mut(&edit)?.edit.lane = Some(lane.into());
        Ok(())
    }

    fn assignee(&mut self, edit: EditRef, assignee: String) -> TrapResult<()> {
        self.edit(&edit, &assignee).map(|edit| edit.assignee = Some(assignee))
    }

    fn project(&mut self, edit: EditRef, name: String) -> TrapResult<()> {
        self.edit(&edit, &name).map(|edit| edit.project = Some(name))
    }

    fn release(&mut self, edit: EditRef, name: String) -> TrapResult<()> {
        self.edit(&edit, &name).map(|edit| edit.release = Some(name))
    }

    fn add_label(&mut self, edit: EditRef, label: String) -> TrapResult<()> {
        self.edit(&edit, &label).map(|edit| edit.add_labels.push(label))
    }

    fn remove_label(&mut self, edit: EditRef, label: String) -> TrapResult<()> {
        self.edit(&edit, &label).map(|edit| edit.remove_labels.push(label))
    }

    fn outcome(&mut self, edit: EditRef, outcome: Option<String>) -> TrapResult<()> {
        let edit = self.edit(&edit, outcome.as_deref().unwrap_or_default());
        edit.map(|edit| edit.outcome = Some(outcome))
    }

    fn comment(&mut self, edit: EditRef, body: String) -> TrapResult<()> {
        self.edit(&edit, &body).map(|edit| edit.comments.push(body))
    }

    fn put_state(
        &mut self,
        edit: EditRef,
        scope: Resource<Scope>,
        key: String,
        value: String,
    ) -> TrapResult<()> {
        let scope = self.get(&scope)?.clone();
        self.grow(&edit, key.len() + value.len())?.writes.push((scope, key, value));
        Ok(())
    }

    fn expect_lane(&mut self, edit: EditRef, lane: kanban::Lane) -> TrapResult<()> {
        self.table.get_mut(&edit)?.edit.expect_lane = Some(lane.into());
        Ok(())
    }

    on_drop!(EditRef);
}

impl kanban::HostTicket for Host {
    fn read(&mut self, ticket: TicketRef) -> HostResult<Resource<Ticket>> {
        let fields = self.get(&ticket)?.read()?;
        Ok(self.push(fields)?)
    }

    fn comments(&mut self, ticket: TicketRef) -> HostResult<Vec<kanban::Comment>> {
        let comments = self.get(&ticket)?.comments()?.into_iter().map(|comment| kanban::Comment {
            id: comment.id.into(),
            author: comment.author,
            body: comment.body,
            automatic: comment.automatic,
        });
        Ok(comments.collect())
    }

    fn comment(&mut self, ticket: TicketRef, body: String) -> HostResult<()> {
        self.quota.print(body.len())?;
        Ok(self.get(&ticket)?.comment(&body)?)
    }

    fn apply(&mut self, ticket: TicketRef, edit: EditRef) -> HostResult<()> {
        let edit = self.table.delete(edit)?.checked()?;
        Ok(self.get(&ticket)?.apply(&edit)?)
    }

    on_drop!(TicketRef);
}

impl kanban::HostBoard for Host {
    fn get(&mut self, board: Resource<Board>, key: String) -> HostResult<TicketRef> {
        let handle = self.table.get(&board)?.find(&key)?;
        Ok(self.push(handle)?)
    }

    fn items(&mut self, board: Resource<Board>) -> HostResult<Vec<Resource<Ticket>>> {
        let items = self.table.get(&board)?.items()?;
        Ok(items.into_iter().map(|fields| self.push(fields)).collect::<TrapResult<_>>()?)
    }

    fn create(&mut self, board: Resource<Board>, edit: EditRef) -> HostResult<TicketRef> {
        let edit = self.table.delete(edit)?.checked()?;
        let board = self.table.get(&board)?;
        let handle = board.handle(board.add(&edit)?);
        Ok(self.push(handle)?)
    }

    on_drop!(Resource<Board>);
}
