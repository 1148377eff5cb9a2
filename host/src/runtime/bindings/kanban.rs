use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::kanban};
use crate::kanban::{Board, Edit, Lane, Ticket, TicketHandle};
use crate::state::Scope;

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

    fn drop(&mut self, fields: Resource<Ticket>) -> TrapResult<()> {
        self.release(fields)
    }
}

impl Host {
    fn set_text(
        &mut self,
        draft: Resource<EditBuilder>,
        text: String,
        field: fn(&mut Edit) -> &mut Option<String>,
    ) -> TrapResult<()> {
        let edit = &mut self.grow(&draft, text.len())?.edit;
        *field(edit) = Some(text);
        Ok(())
    }

    fn add_text(
        &mut self,
        draft: Resource<EditBuilder>,
        text: String,
        list: fn(&mut Edit) -> &mut Vec<String>,
    ) -> TrapResult<()> {
        list(&mut self.grow(&draft, text.len())?.edit).push(text);
        Ok(())
    }
}

impl kanban::HostEdit for Host {
    fn new(&mut self) -> TrapResult<Resource<EditBuilder>> {
        self.push(EditBuilder::default())
    }

    fn item(&mut self, draft: Resource<EditBuilder>, item: String) -> TrapResult<()> {
        self.set_text(draft, item, |edit| &mut edit.item)
    }

    fn title(&mut self, draft: Resource<EditBuilder>, title: String) -> TrapResult<()> {
        self.set_text(draft, title, |edit| &mut edit.title)
    }

    fn description(&mut self, draft: Resource<EditBuilder>, description: String) -> TrapResult<()> {
        self.set_text(draft, description, |edit| &mut edit.description)
    }

    fn lane(&mut self, draft: Resource<EditBuilder>, lane: kanban::Lane) -> TrapResult<()> {
        self.table.get_mut(&draft)?.edit.lane = Some(lane.into());
        Ok(())
    }

    fn assignee(&mut self, draft: Resource<EditBuilder>, assignee: String) -> TrapResult<()> {
        self.set_text(draft, assignee, |edit| &mut edit.assignee)
    }

    fn project(&mut self, draft: Resource<EditBuilder>, name: String) -> TrapResult<()> {
        self.set_text(draft, name, |edit| &mut edit.project)
    }

    fn release(&mut self, draft: Resource<EditBuilder>, name: String) -> TrapResult<()> {
        self.set_text(draft, name, |edit| &mut edit.release)
    }

    fn add_label(&mut self, draft: Resource<EditBuilder>, label: String) -> TrapResult<()> {
        self.add_text(draft, label, |edit| &mut edit.add_labels)
    }

    fn remove_label(&mut self, draft: Resource<EditBuilder>, label: String) -> TrapResult<()> {
        self.add_text(draft, label, |edit| &mut edit.remove_labels)
    }

    fn outcome(&mut self, draft: Resource<EditBuilder>, outcome: Option<String>) -> TrapResult<()> {
        let bytes = outcome.as_ref().map_or(0, String::len);
        self.grow(&draft, bytes)?.edit.outcome = Some(outcome);
        Ok(())
    }

    fn comment(&mut self, draft: Resource<EditBuilder>, body: String) -> TrapResult<()> {
        self.add_text(draft, body, |edit| &mut edit.comments)
    }

    fn put_state(
        &mut self,
        draft: Resource<EditBuilder>,
        scope: Resource<Scope>,
        key: String,
        value: String,
    ) -> TrapResult<()> {
        let scope = self.get(&scope)?.clone();
        self.grow(&draft, key.len() + value.len())?.writes.push((scope, key, value));
        Ok(())
    }

    fn expect_lane(&mut self, draft: Resource<EditBuilder>, lane: kanban::Lane) -> TrapResult<()> {
        self.table.get_mut(&draft)?.edit.expect_lane = Some(lane.into());
        Ok(())
    }

    fn drop(&mut self, draft: Resource<EditBuilder>) -> TrapResult<()> {
        self.release(draft)
    }
}

impl kanban::HostTicket for Host {
    fn read(&mut self, ticket: Resource<TicketHandle>) -> HostResult<Resource<Ticket>> {
        let fields = self.get(&ticket)?.read()?;
        Ok(self.push(fields)?)
    }

    fn comments(&mut self, ticket: Resource<TicketHandle>) -> HostResult<Vec<kanban::Comment>> {
        let comments = self.get(&ticket)?.comments()?.into_iter().map(|comment| kanban::Comment {
            id: comment.id.into(),
            author: comment.author,
            body: comment.body,
            automatic: comment.automatic,
        });
        Ok(comments.collect())
    }

    fn comment(&mut self, ticket: Resource<TicketHandle>, body: String) -> HostResult<()> {
        self.quota.print(body.len())?;
        Ok(self.get(&ticket)?.comment(&body)?)
    }

    fn apply(
        &mut self,
        ticket: Resource<TicketHandle>,
        draft: Resource<EditBuilder>,
    ) -> HostResult<()> {
        let edit = self.table.delete(draft)?.checked()?;
        Ok(self.get(&ticket)?.apply(&edit)?)
    }

    fn drop(&mut self, ticket: Resource<TicketHandle>) -> TrapResult<()> {
        self.release(ticket)
    }
}

impl kanban::HostBoard for Host {
    fn get(&mut self, board: Resource<Board>, key: String) -> HostResult<Resource<TicketHandle>> {
        let handle = self.table.get(&board)?.find(&key)?;
        Ok(self.push(handle)?)
    }

    fn items(&mut self, board: Resource<Board>) -> HostResult<Vec<Resource<Ticket>>> {
        let items = self.table.get(&board)?.items()?;
        Ok(items.into_iter().map(|fields| self.push(fields)).collect::<TrapResult<_>>()?)
    }

    fn create(
        &mut self,
        board: Resource<Board>,
        draft: Resource<EditBuilder>,
    ) -> HostResult<Resource<TicketHandle>> {
        let edit = self.table.delete(draft)?.checked()?;
        let board = self.table.get(&board)?;
        let handle = board.handle(board.add(&edit)?);
        Ok(self.push(handle)?)
    }

    fn drop(&mut self, board: Resource<Board>) -> TrapResult<()> {
        self.release(board)
    }
}
