//! Chat platforms: their state, pairing, their webhooks, and what other clients share with them.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
};
use longarm_channels::Command;
use longarm_store::{BotRecord, Chat, ChatAccount, ConversationId, StoreError, User};

use super::{Noted, Reply};
use crate::{
    Api,
    audit::Note,
    auth::{Caller, refuse_guest},
    error::ApiError,
    extract::{Body, Path, read_body},
    idempotency::Key,
    own::Own,
    table::Routes,
    wire::*,
};

pub(super) fn routes() -> Routes {
    Routes::new("Chat")
        .get("/v1/channels", "Read the state of each bot", list)
        .post("/v1/channels/pairings", "Make a one-time code that links an account", pair)
        .replayed()
        .audited()
        .get("/v1/channels/accounts", "List the linked accounts", accounts)
        .delete("/v1/channels/accounts/{platform}/{id}", "Unlink an account", unlink)
        .audited()
        .get("/v1/channels/chats", "List the known chats", chats)
        .owners_only()
        .post("/v1/channels/{platform}/webhook", "Take an update from a platform", webhook)
        .public()
        .takes("application/octet-stream")
        .post("/v1/me/conversation", "Find or begin the caller's main conversation", main)
        .post("/v1/conversations/{id}/commands", "Run a slash command", command)
        .replayed()
}

pub(super) async fn states(api: &Api, user: &User) -> Result<Vec<Channel>, StoreError> {
    let channel = |(name, bot): (&str, BotRecord)| {
        let state = match (&bot.fault, bot.connected && bot.holder.is_some()) {
            (Some(_), _) if bot.fatal => ChannelState::Stopped,
            (Some(_), _) => ChannelState::Failing,
            (None, true) => ChannelState::Connected,
            (None, false) => ChannelState::Starting,
        };
        let blocked = bot.blocked.iter().filter(|_| user.is_owner());
        let blocked = blocked.map(|(room, why)| format!("{room} refuses messages: {why}")).collect();
        let BotRecord { name: bot, holder, fault, pending, .. } = bot;
        Channel { name: name.into(), bot, state, fault, holder, pending, blocked }
    };
    Ok(api.channels.status().await?.into_iter().map(channel).collect())
}

async fn list(State(api): State<Api>, Caller(user): Caller) -> Reply<Channels> {
    Ok(Json(Channels { channels: states(&api, &user).await? }))
}

async fn pair(
    State(api): State<Api>,
    Caller(caller): Caller,
    Body(PairingRequest { user }): Body<PairingRequest>,
) -> Noted<Pairing> {
    refuse_guest(&caller)?;
    let user = user.unwrap_or_else(|| caller.name.clone());
    if user != caller.name && !caller.is_owner() {
        return Err(ApiError::forbidden("only an owner may pair an account for another user"));
    }
    if api.store.user(&user).await?.is_none_or(|user| user.removed) {
        return Err(ApiError::missing(
            "user",
            format!("{user}\n  Add them with `longarm users add {user}`."),
        ));
    }
    let (code, expires_at) = api.channels.pairing_code(&user).await?;
    Ok((Note::of(format!("for {user}")), Json(Pairing { code, user, expires_at })))
}

async fn accounts(State(api): State<Api>, Caller(caller): Caller) -> Reply<Accounts> {
    let all = api.store.chat_accounts().await?.into_iter();
    let seen = all.filter(|it| caller.is_owner() || it.user == caller.name);
    let account =
        |ChatAccount { platform, id, user, name, in_config }| Account { platform, id, user, name, in_config };
    Ok(Json(Accounts { accounts: seen.map(account).collect() }))
}

async fn unlink(
    State(api): State<Api>,
    caller: Caller,
    Path((platform, id)): Path<(String, String)>,
) -> Noted<Account> {
    let Json(Accounts { accounts }) = accounts(State(api.clone()), caller).await?;
    let found = accounts.into_iter().find(|it| it.platform == platform && it.id == id);
    let account =
        found.ok_or_else(|| ApiError::missing("linked account", format!("{id:?} on {platform:?}")))?;
    if account.in_config {
        let why = format!("that account is in `channels.{platform}.owners`\n  Take it out there.");
        return Err(ApiError::new(StatusCode::CONFLICT, why));
    }
    api.store.unlink_account(&platform, &id).await?;
    Ok((Note::of(format!("of {}", account.user)), Json(account)))
}

async fn chats(State(api): State<Api>) -> Reply<Chats> {
    let known = |Chat { id, place, title, alias, .. }| {
        let topic = Some(place.topic).filter(|topic| !topic.is_empty());
        KnownChat { id, platform: place.platform, room: place.room, topic, title, alias }
    };
    Ok(Json(Chats { chats: api.channels.chats().await?.into_iter().map(known).collect() }))
}

async fn webhook(State(api): State<Api>, Path(platform): Path<String>, request: Request) -> Reply<Health> {
    let (head, body) = request.into_parts();
    api.channels.webhook(&platform, &head.headers, &read_body(body).await?).await?;
    Ok(Json(Health { ok: true }))
}

async fn main(State(api): State<Api>, Caller(user): Caller) -> Reply<Created> {
    Ok(Json(Created { id: api.agent.main_conversation(&user.name).await? }))
}

async fn command(
    State(api): State<Api>,
    Own(id): Own<ConversationId>,
    key: Key,
    Body(SlashCommand { text }): Body<SlashCommand>,
) -> Reply<CommandOutcome> {
    let command = Command::read(&text).ok_or_else(|| {
        let names = Vec::from_iter(Command::names()).join(", /");
        ApiError::invalid(format!("that is no command\n  The commands are /{names}."))
    })?;
    let outcome = api.channels.commands().run(id, key.id(), command).await?;
    Ok(Json(CommandOutcome { text: outcome.text, conversation: outcome.conversation }))
}
