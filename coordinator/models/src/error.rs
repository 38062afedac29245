//! Why there is no reply, in words that name the cause and the next step.

#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    #[error(
        "no model is configured: no provider's key is set, and {ollama}\n  \
         Run `longarm init`. Or set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY or OPENROUTER_API_KEY, \
         or name a model in longarm.yaml:\n    \
         models:\n      \
         default: {{ base_url: \"http://127.0.0.1:8080/v1\", model: NAME }}\n  \
         After setting a variable, restart with `longarm down`. A message that starts with `!` runs as a command, with no model."
    )]
    NoModel { ollama: String },
    #[error(
        "there is no model named {name:?}\n  Use one of: {}. Or add it under `models` in longarm.yaml.",
        known.join(", ")
    )]
    Unknown { name: String, known: Vec<String> },
    #[error("{setting} {problem}\n  {fix}")]
    Config { setting: String, problem: String, fix: String },
    #[error("{cause}\n  {fix}")]
    Failed { fault: Fault, cause: String, fix: String },
}

impl ModelError {
    /// What kind of failure a request met, if one was made.
    pub fn fault(&self) -> Option<Fault> {
        match self {
            Self::Failed { fault, .. } => Some(*fault),
            Self::NoModel { .. } | Self::Unknown { .. } | Self::Config { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// No connection could be made.
    Unreachable,
    /// The server's certificate was not accepted.
    Untrusted,
    /// The server said nothing for as long as `timeout` allows.
    Silent,
    /// The key is missing or wrong, or may not use this model.
    Auth,
    /// The account is out of credit.
    Payment,
    RateLimited,
    /// The request does not fit in the model's context window.
    ContextOverflow,
    /// The server has no such model or route.
    NotFound,
    /// The server refused the request for another reason.
    Rejected,
    /// The server failed, before its reply or inside it.
    Server,
    /// The reply broke off.
    Interrupted,
    /// The reply is not in the API's format.
    Malformed,
    /// The reply is larger than any model writes.
    TooLarge,
}

impl Fault {
    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::Unreachable => "cannot be reached",
            Self::Untrusted => "has a certificate that is not trusted",
            Self::Silent => "timed out",
            Self::Auth => "refused the API key",
            Self::Payment => "says that the account is out of credit",
            Self::RateLimited => "is rate limited",
            Self::ContextOverflow => "cannot fit this conversation in its context window",
            Self::NotFound => "was not found",
            Self::Rejected => "rejected the request",
            Self::Server => "failed",
            Self::Interrupted => "broke off its reply",
            Self::Malformed => "sent something that is not a model's reply",
            Self::TooLarge => "sent a reply that is too large",
        }
    }
}
