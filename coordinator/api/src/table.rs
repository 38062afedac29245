//! The table of routes. The router and `/openapi.json` are both made from it, so neither can miss one.

use axum::{
    Router,
    handler::Handler,
    http::{Method, StatusCode, Uri},
    middleware::{from_fn, from_fn_with_state},
    routing::{MethodFilter, MethodRouter, on},
};
use schemars::JsonSchema;

use crate::{
    Api, audit, auth,
    error::ApiError,
    idempotency::{self, Key},
    observe::{self, Templates},
    openapi::{Input, Operation, Signature},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Takes no token, under any host name: a probe, or a request that carries its own proof.
    Public,
    /// Takes no token, but only under a known host name.
    Page,
    /// Anyone with a token. The handler keeps to what is its caller's, through `Own` or `Caller`.
    Users,
    Owners,
    /// An owner or the holder of `metrics_token`, under any host name.
    Scrapers,
}

type Fact = Box<dyn Fn(&mut Operation)>;

pub(crate) struct Route {
    pub method: Method,
    pub path: String,
    pub tag: &'static str,
    pub summary: String,
    pub access: Access,
    pub facts: Vec<Fact>,
    audited: bool,
    replayed: bool,
    speaks_openai: bool,
    handler: MethodRouter<Api>,
}

/// The methods that take no handler say more about the route that was added last.
pub(crate) struct Routes {
    tag: &'static str,
    list: Vec<Route>,
}

macro_rules! methods {
    ($($name:ident $method:ident),+) => {$(
        pub fn $name<H, T, Inputs>(mut self, path: impl Into<String>, summary: impl Into<String>, handler: H) -> Self
        where
            H: Handler<T, Api> + Signature<Inputs>,
            T: 'static,
        {
            let describe: fn(&mut Operation) = H::describe;
            self.list.push(Route {
                method: Method::$method,
                path: path.into(),
                tag: self.tag,
                summary: summary.into(),
                access: Access::Users,
                facts: vec![Box::new(describe)],
                audited: false,
                replayed: false,
                speaks_openai: false,
                handler: on(MethodFilter::$method, handler),
            });
            self
        }
    )+};
}

impl Routes {
    /// `tag` groups the routes in the description.
    pub fn new(tag: &'static str) -> Self {
        Self { tag, list: Vec::new() }
    }

    methods!(get GET, post POST, put PUT, delete DELETE);

    pub fn merge(mut self, other: Self) -> Self {
        self.list.extend(other.list);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &Route> {
        self.list.iter()
    }

    /// Gives the errors of every route so far, a refused token included, the shape that OpenAI's clients read.
    pub fn speaking_openai(mut self) -> Self {
        self.list.iter_mut().for_each(|route| route.speaks_openai = true);
        self
    }

    fn last(mut self, change: impl FnOnce(&mut Route)) -> Self {
        change(self.list.last_mut().expect("a route comes before what is said of it"));
        self
    }

    /// Takes no token, and any `Host` and `Origin`.
    pub fn public(self) -> Self {
        self.last(|route| route.access = Access::Public)
    }

    /// Part of the console.
    pub fn page(self) -> Self {
        self.last(|route| route.access = Access::Page)
    }

    /// What it changes is also audited.
    pub fn owners_only(self) -> Self {
        self.last(|route| route.access = Access::Owners).audited()
    }

    pub fn for_scrapers(self) -> Self {
        self.last(|route| route.access = Access::Scrapers)
    }

    pub fn audited(self) -> Self {
        self.last(|route| route.audited = true)
    }

    /// For a route whose repeat would do something new, and so gets the first reply.
    pub fn replayed(self) -> Self {
        self.last(|route| route.replayed = true).with(Key::describe)
    }

    /// Adds to the description what the handler's types cannot say.
    pub fn with(self, fact: impl Fn(&mut Operation) + 'static) -> Self {
        self.last(|route| route.facts.push(Box::new(fact)))
    }

    pub fn takes(self, media_type: &'static str) -> Self {
        self.with(move |operation| operation.takes(media_type))
    }

    pub fn takes_json<T: JsonSchema>(self) -> Self {
        self.with(|operation| operation.takes_json::<T>())
    }

    pub fn gives(self, media_type: &'static str) -> Self {
        self.with(move |operation| operation.gives(StatusCode::OK, media_type))
    }

    pub fn gives_json<T: JsonSchema>(self, status: StatusCode) -> Self {
        self.with(move |operation| operation.gives_json::<T>(status, "application/json"))
    }

    /// A reply with no body.
    pub fn answers(self, status: StatusCode) -> Self {
        self.with(move |operation| {
            operation.answers(status);
        })
    }

    pub fn into_router(self, api: &Api) -> Router {
        let known_origin = || from_fn_with_state(api.clone(), crate::origin::require_known);
        let scraper = || from_fn_with_state(api.clone(), auth::require_scraper);
        let templates = Templates::new(self.iter().map(|route| route.path.clone()));
        let (mut public, mut private, mut openai) = (Router::new(), Router::new(), Router::new());
        for Route { path, access, audited, replayed, speaks_openai, mut handler, .. } in self.list {
            if replayed {
                handler = handler.route_layer(from_fn_with_state(api.clone(), idempotency::replay));
            }
            if audited {
                handler = handler.route_layer(from_fn_with_state(api.clone(), audit::record));
            }
            match access {
                Access::Public => public = public.route(&path, handler),
                Access::Page => public = public.route(&path, handler.route_layer(known_origin())),
                Access::Scrapers => public = public.route(&path, handler.route_layer(scraper())),
                Access::Users if speaks_openai => openai = openai.route(&path, handler),
                Access::Users => private = private.route(&path, handler),
                Access::Owners => {
                    private = private.route(&path, handler.route_layer(from_fn(auth::require_owner)))
                }
            }
        }
        let guarded = |routes: Router<Api>| {
            let token = from_fn_with_state(api.clone(), auth::require_token);
            routes.method_not_allowed_fallback(wrong_method).layer(token).layer(known_origin())
        };
        let openai = guarded(openai).layer(from_fn(crate::openai::reshape));
        let all = public.method_not_allowed_fallback(wrong_method).merge(openai);
        let all = all.merge(guarded(private.fallback(not_found)));
        all.layer(from_fn_with_state(templates, observe::request)).with_state(api.clone())
    }
}

async fn not_found(uri: Uri) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, format!("there is no route {}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    let why = format!("{} does not take {method}\n  The Allow header lists what it takes.", uri.path());
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, why)
}
