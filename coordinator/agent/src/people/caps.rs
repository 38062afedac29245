//! Caps on tokens and money.

use std::collections::BTreeMap;

use longarm_models::ModelsConfig;
use longarm_store::{Account, Amount, Cap, UserName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What may be spent on models. A sub-agent spends from its parent's turn and conversation.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CapsConfig {
    /// For each turn.
    pub turn: Allowance,
    /// For each conversation.
    pub conversation: Allowance,
    /// For each user, each day. A day ends at midnight in `timezone`.
    pub user: Allowance,
    /// In place of `user`, for the users named.
    #[schemars(with = "BTreeMap<String, Allowance>")]
    pub users: BTreeMap<UserName, Allowance>,
    /// For all users together, each day.
    pub day: Allowance,
}

/// One cap.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allowance {
    /// Tokens of prompts, cached or not, and of replies. Absent: no cap.
    pub tokens: Option<u64>,
    /// Money, by each model's `price`. Absent: no cap.
    pub dollars: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum CapsError {
    #[error("`{0}` must be a number from 0")]
    Negative(String),
    #[error(
        "`{setting}` caps money, but `models.{model}` has no `price`\n  Give it one, such as \
         `price: {{ input: 3, output: 15 }}` for a million tokens, or 0 for a model that is free."
    )]
    NoPrice { setting: String, model: String },
}

/// A cap, and the setting that it comes from.
pub(crate) struct Named {
    setting: String,
    pub cap: Cap,
}

impl Named {
    fn new(name: &str, account: Account, Allowance { tokens, dollars }: Allowance) -> Self {
        Self { setting: format!("caps.{name}"), cap: Cap { account, tokens, dollars } }
    }

    pub fn refusal(&self, spent: Amount) -> String {
        let Self { setting, cap } = self;
        let (unit, used, limit) = match cap.tokens.filter(|tokens| spent.tokens >= *tokens) {
            Some(tokens) => ("tokens", format!("{} tokens", spent.tokens), tokens.to_string()),
            None => {
                ("dollars", format!("${:.4}", spent.dollars), cap.dollars.unwrap_or_default().to_string())
            }
        };
        let (who, next) = match cap.account {
            Account::Turn => ("this turn has", "Send another message to go on"),
            Account::Conversation => ("this conversation has", "Start a new conversation"),
            Account::UserDay => ("today this user has", "Try again tomorrow"),
            Account::Day => ("today all users together have", "Try again tomorrow"),
        };
        format!(
            "stopped by a cap: {who} used {used} (`{setting}.{unit}` is {limit})\n  {next}, or have an owner raise it."
        )
    }
}

impl CapsConfig {
    /// The caps on one user's requests, the longest-lasting first.
    pub(crate) fn on(&self, user: &UserName) -> Vec<Named> {
        let own = match self.users.get(user) {
            Some(own) => Named::new(&format!("users.{user}"), Account::UserDay, *own),
            None => Named::new("user", Account::UserDay, self.user),
        };
        let all = [
            Named::new("day", Account::Day, self.day),
            own,
            Named::new("conversation", Account::Conversation, self.conversation),
            Named::new("turn", Account::Turn, self.turn),
        ];
        all.into_iter().filter(|it| it.cap.tokens.is_some() || it.cap.dollars.is_some()).collect()
    }

    /// A model with no price would spend past a money cap unseen.
    pub fn check(&self, models: &ModelsConfig) -> Result<(), CapsError> {
        let has_price = |name: &&str| models.get(*name).is_some_and(|model| model.price.is_some());
        let unpriced =
            ["default"].into_iter().chain(models.keys().map(String::as_str)).find(|name| !has_price(name));
        let usual = [
            ("turn", self.turn),
            ("conversation", self.conversation),
            ("user", self.user),
            ("day", self.day),
        ];
        let own = self.users.iter().map(|(user, allowance)| (format!("users.{user}"), *allowance));
        for (name, allowance) in usual.map(|(name, it)| (name.to_owned(), it)).into_iter().chain(own) {
            let setting = format!("caps.{name}.dollars");
            match (allowance.dollars, unpriced) {
                (Some(dollars), _) if dollars.is_nan() || dollars < 0.0 => {
                    return Err(CapsError::Negative(setting));
                }
                (Some(_), Some(model)) => return Err(CapsError::NoPrice { setting, model: model.into() }),
                _ => {}
            }
        }
        let mut prices = models.iter().filter_map(|(name, model)| Some((name, model.price?)));
        let wrong = prices.find(|(_, price)| {
            let parts = [Some(price.input), Some(price.output), price.cached_input, price.cache_write];
            parts.into_iter().flatten().any(|part| !part.is_finite() || part < 0.0)
        });
        wrong.map_or(Ok(()), |(name, _)| Err(CapsError::Negative(format!("models.{name}.price"))))
    }
}
