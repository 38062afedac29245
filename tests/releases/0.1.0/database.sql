--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: is_under_former_key(bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.is_under_former_key(value bytea) RETURNS boolean
    LANGUAGE sql
    AS $_$SELECT EXISTS (SELECT FROM key_check WHERE substring($1 FROM 2 FOR 8) = ANY(former_keys))$_$;


--
-- Name: refuse_former_key(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.refuse_former_key() RETURNS trigger
    LANGUAGE plpgsql
    AS $$BEGIN RAISE 'the secret key has been rotated' USING ERRCODE = 'serialization_failure'; END$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: acts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.acts (
    id uuid NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    user_name text NOT NULL,
    action text NOT NULL,
    summary text DEFAULT ''::text NOT NULL,
    outcome text
);


--
-- Name: authority; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.authority (
    only_row boolean DEFAULT true NOT NULL,
    certificate bytea NOT NULL,
    sealed_key bytea NOT NULL,
    CONSTRAINT authority_only_row_check CHECK (only_row)
);


--
-- Name: automation_runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.automation_runs (
    id uuid NOT NULL,
    automation uuid NOT NULL,
    ordinal bigint NOT NULL,
    cause text NOT NULL,
    due_at timestamp with time zone NOT NULL,
    job text NOT NULL,
    input bytea,
    status text DEFAULT 'queued'::text NOT NULL,
    output bytea,
    message bytea,
    delivery text DEFAULT 'none'::text NOT NULL,
    delivery_error text,
    replica uuid,
    check_at timestamp with time zone DEFAULT now(),
    active_since timestamp with time zone,
    ended_at timestamp with time zone,
    CONSTRAINT automation_runs_cause_check CHECK ((cause = ANY (ARRAY['schedule'::text, 'manual'::text, 'webhook'::text]))),
    CONSTRAINT automation_runs_delivery_check CHECK ((delivery = ANY (ARRAY['none'::text, 'pending'::text, 'delivered'::text, 'failed'::text]))),
    CONSTRAINT automation_runs_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'waiting'::text, 'done'::text, 'failed'::text, 'skipped'::text])))
);


--
-- Name: automation_runs_ordinal_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.automation_runs ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.automation_runs_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: automations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.automations (
    id uuid NOT NULL,
    owner text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    schedule text NOT NULL,
    job text NOT NULL,
    home uuid NOT NULL,
    deliver_to uuid NOT NULL,
    approvals text[] DEFAULT '{}'::text[] NOT NULL,
    state text DEFAULT 'active'::text NOT NULL,
    why text,
    next_at timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL,
    webhook bytea,
    revision integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT automations_kind_check CHECK ((kind = ANY (ARRAY['automation'::text, 'reminder'::text, 'heartbeat'::text, 'wake'::text]))),
    CONSTRAINT automations_state_check CHECK ((state = ANY (ARRAY['active'::text, 'disabled'::text, 'ended'::text, 'deleted'::text])))
);


--
-- Name: caller_calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.caller_calls (
    call uuid NOT NULL,
    arguments text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    result text
);


--
-- Name: calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.calls (
    id uuid NOT NULL,
    conversation uuid,
    turn uuid,
    tool text NOT NULL,
    request text NOT NULL,
    progress text,
    executors text[] DEFAULT '{}'::text[] NOT NULL,
    result text,
    cancel_requested boolean DEFAULT false NOT NULL,
    owed text,
    owner uuid,
    due_at timestamp with time zone,
    waiting_for text,
    waited double precision DEFAULT 0 NOT NULL,
    parked_at timestamp with time zone,
    subject text,
    question text,
    expires_at timestamp with time zone,
    decision text,
    decided_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    user_name text DEFAULT 'owner'::text NOT NULL,
    agent text,
    summary text DEFAULT ''::text NOT NULL,
    outcome text,
    approval uuid,
    decided_by text,
    rule_approval uuid,
    rule_subject text,
    rule_decision text,
    rule_decided_by text,
    trace text,
    doubtful boolean DEFAULT false NOT NULL,
    CONSTRAINT calls_decision_check CHECK ((decision = ANY (ARRAY['once'::text, 'conversation'::text, 'denied'::text, 'expired'::text]))),
    CONSTRAINT calls_owed_check CHECK ((owed = ANY (ARRAY['stop'::text, 'release'::text])))
);


--
-- Name: chat_accounts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_accounts (
    platform text NOT NULL,
    id text NOT NULL,
    user_name text NOT NULL,
    in_config boolean NOT NULL
);


--
-- Name: chat_bots; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_bots (
    platform text NOT NULL,
    bot text NOT NULL,
    name text,
    holder uuid,
    cursor text,
    connected boolean DEFAULT false NOT NULL,
    fault text,
    fatal boolean DEFAULT false NOT NULL
);


--
-- Name: chat_feeds; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_feeds (
    conversation uuid NOT NULL,
    chat uuid NOT NULL,
    seq bigint NOT NULL,
    state text DEFAULT '{}'::text NOT NULL
);


--
-- Name: chat_lines; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_lines (
    id uuid NOT NULL,
    chat uuid NOT NULL,
    sender text NOT NULL,
    text text NOT NULL,
    said_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: chat_origins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_origins (
    message uuid NOT NULL,
    conversation uuid NOT NULL,
    chat uuid NOT NULL,
    reply_to text
);


--
-- Name: chat_outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_outbox (
    id uuid NOT NULL,
    ordinal bigint NOT NULL,
    platform text NOT NULL,
    room text NOT NULL,
    topic text NOT NULL,
    body text NOT NULL,
    version integer DEFAULT 0 NOT NULL,
    subject uuid,
    outcome text,
    run uuid,
    shown text DEFAULT '[]'::text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    error text,
    blocked boolean DEFAULT false NOT NULL,
    retry_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    CONSTRAINT chat_outbox_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'sent'::text, 'failed'::text])))
);


--
-- Name: chat_outbox_ordinal_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.chat_outbox ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chat_outbox_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: chat_updates; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_updates (
    id uuid NOT NULL,
    ordinal bigint NOT NULL,
    platform text NOT NULL,
    lane text NOT NULL,
    body text,
    received_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: chat_updates_ordinal_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.chat_updates ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chat_updates_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: chat_uploads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chat_uploads (
    id uuid NOT NULL,
    ordinal bigint NOT NULL,
    platform text NOT NULL,
    conversation uuid NOT NULL,
    name text NOT NULL,
    size bigint NOT NULL,
    awaited boolean NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: chat_uploads_ordinal_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.chat_uploads ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chat_uploads_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: chats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chats (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    platform text NOT NULL,
    room text NOT NULL,
    topic text NOT NULL,
    title text DEFAULT ''::text NOT NULL,
    handle text,
    alias text,
    active_at timestamp with time zone
);


--
-- Name: checkpoints; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.checkpoints (
    conversation uuid NOT NULL,
    after bigint NOT NULL,
    carried text NOT NULL
);


--
-- Name: completions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.completions (
    id uuid NOT NULL,
    conversation uuid NOT NULL,
    request uuid NOT NULL,
    parent uuid,
    after_seq bigint NOT NULL,
    ending uuid,
    ended_seq bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    ended_at timestamp with time zone
);


--
-- Name: conversations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.conversations (
    id uuid NOT NULL,
    settings text NOT NULL,
    owner uuid,
    epoch bigint DEFAULT 0 NOT NULL,
    last_seq bigint DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    signal bigint DEFAULT 0 NOT NULL,
    resumes integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    active_at timestamp with time zone DEFAULT now() NOT NULL,
    parent uuid,
    parent_call uuid,
    switched text,
    user_name text GENERATED ALWAYS AS (COALESCE(((replace(settings, '\u0000'::text, '\u0001'::text))::json ->> 'user'::text), 'owner'::text)) STORED
)
WITH (fillfactor='70');


--
-- Name: custom_tools; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.custom_tools (
    name text NOT NULL,
    revision uuid NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: definitions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.definitions (
    kind text NOT NULL,
    name text NOT NULL,
    body text NOT NULL
);


--
-- Name: drains; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.drains (
    executor text NOT NULL,
    moved integer DEFAULT 0 NOT NULL,
    obstacle text,
    instance bytea
);


--
-- Name: episode_claims; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.episode_claims (
    memory uuid NOT NULL,
    conversation uuid NOT NULL,
    summarised bigint DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    attempts integer DEFAULT 0 NOT NULL,
    owner uuid,
    epoch bigint DEFAULT 0 NOT NULL
);


--
-- Name: executors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.executors (
    name text NOT NULL,
    public_key bytea,
    pool text,
    seat text,
    dial text,
    revoked_at timestamp with time zone,
    link uuid,
    replica uuid,
    instance bytea,
    hello bytea,
    last_seen timestamp with time zone,
    authority bytea,
    CONSTRAINT executors_check CHECK (((link IS NULL) = (replica IS NULL)))
)
WITH (fillfactor='45');


--
-- Name: former_authorities; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.former_authorities (
    certificate bytea NOT NULL,
    sealed_key bytea NOT NULL,
    replaced_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: invites; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.invites (
    id bytea NOT NULL,
    name text NOT NULL,
    pool boolean NOT NULL,
    local boolean NOT NULL,
    dial text,
    expires_at timestamp with time zone NOT NULL,
    used_at timestamp with time zone,
    authority bytea
);


--
-- Name: journal; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.journal (
    conversation uuid NOT NULL,
    seq bigint NOT NULL,
    turn uuid NOT NULL,
    entry text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: kept_replies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.kept_replies (
    key uuid NOT NULL,
    fingerprint uuid NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: key_check; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.key_check (
    only_row boolean DEFAULT true NOT NULL,
    sealed bytea NOT NULL,
    former_keys bytea[] DEFAULT '{}'::bytea[] NOT NULL,
    CONSTRAINT key_check_only_row_check CHECK (only_row)
);


--
-- Name: last_restart; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.last_restart (
    only_row boolean DEFAULT true NOT NULL,
    call uuid NOT NULL,
    turn uuid,
    at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT last_restart_only_row_check CHECK (only_row)
);


--
-- Name: replicas; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.replicas (
    id uuid NOT NULL,
    seat text NOT NULL,
    version text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat_at timestamp with time zone DEFAULT now() NOT NULL,
    keys bytea[] DEFAULT '{}'::bytea[] NOT NULL
);


--
-- Name: live_replicas; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.live_replicas AS
 SELECT replicas.id,
    replicas.version,
    replicas.started_at
   FROM public.replicas;


--
-- Name: tokens; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tokens (
    id uuid NOT NULL,
    user_name text NOT NULL,
    label text NOT NULL,
    hash bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked boolean DEFAULT false NOT NULL
);


--
-- Name: users; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.users (
    name text NOT NULL,
    role text NOT NULL,
    executors text[] DEFAULT '{}'::text[] NOT NULL,
    secrets text[] DEFAULT '{}'::text[] NOT NULL,
    removed boolean DEFAULT false NOT NULL,
    CONSTRAINT users_role_check CHECK ((role = ANY (ARRAY['owner'::text, 'member'::text, 'guest'::text])))
);


--
-- Name: live_tokens; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.live_tokens AS
 SELECT t.id,
    t.user_name,
    t.label,
    t.hash,
    t.created_at,
    t.expires_at,
    t.revoked
   FROM (public.tokens t
     JOIN public.users u ON ((u.name = t.user_name)))
  WHERE ((NOT t.revoked) AND (NOT u.removed) AND COALESCE((t.expires_at > now()), true));


--
-- Name: longarm_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.longarm_migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: mcp_calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.mcp_calls (
    id uuid NOT NULL,
    work uuid NOT NULL,
    fingerprint uuid NOT NULL,
    request uuid,
    session uuid,
    rpc uuid,
    replica uuid,
    settled boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    touched_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone DEFAULT (now() + '2 days'::interval) NOT NULL
);


--
-- Name: mcp_logins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.mcp_logins (
    key text NOT NULL,
    sealed bytea,
    version bigint DEFAULT 0 NOT NULL,
    renewing_until timestamp with time zone
);


--
-- Name: mcp_questions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.mcp_questions (
    call uuid NOT NULL,
    replica uuid NOT NULL,
    question text,
    after bigint NOT NULL,
    answer bytea,
    heard uuid[] DEFAULT '{}'::uuid[] NOT NULL,
    result text
);


--
-- Name: mcp_servers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.mcp_servers (
    key text NOT NULL,
    listing text,
    listed_at timestamp with time zone,
    trouble text,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: memories; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.memories (
    id uuid NOT NULL,
    user_name text NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    label text DEFAULT ''::text NOT NULL,
    version integer NOT NULL,
    content bytea,
    conversation uuid,
    kept_with uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: memory_versions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.memory_versions (
    memory uuid NOT NULL,
    version integer NOT NULL,
    act uuid NOT NULL,
    author text NOT NULL,
    content bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: message_images; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.message_images (
    conversation uuid NOT NULL,
    message uuid NOT NULL,
    images text NOT NULL
);


--
-- Name: messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.messages (
    id uuid NOT NULL,
    conversation uuid NOT NULL,
    turn uuid NOT NULL,
    ordinal bigint NOT NULL,
    role text NOT NULL,
    text bytea NOT NULL,
    unread boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    remembered boolean DEFAULT false NOT NULL,
    CONSTRAINT messages_role_check CHECK ((role = ANY (ARRAY['user'::text, 'assistant'::text, 'system'::text])))
);


--
-- Name: messages_ordinal_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.messages ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.messages_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: model_requests; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.model_requests (
    id uuid NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    day text NOT NULL,
    user_name text NOT NULL,
    agent text NOT NULL,
    conversation uuid NOT NULL,
    turn uuid NOT NULL,
    model text NOT NULL,
    purpose text NOT NULL,
    made_in uuid NOT NULL,
    epoch bigint NOT NULL,
    reserved_tokens bigint NOT NULL,
    reserved_dollars double precision NOT NULL,
    input_tokens bigint NOT NULL,
    cached_tokens bigint DEFAULT 0 NOT NULL,
    output_tokens bigint DEFAULT 0 NOT NULL,
    dollars double precision,
    estimated boolean DEFAULT true NOT NULL,
    outcome text,
    ended_at timestamp with time zone
);


--
-- Name: pairing_codes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pairing_codes (
    hash uuid NOT NULL,
    user_name text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    used_by uuid
);


--
-- Name: passage_vectors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.passage_vectors (
    passage bigint NOT NULL,
    shelf uuid NOT NULL,
    signature bigint DEFAULT 0 NOT NULL,
    embedding real[]
);
ALTER TABLE ONLY public.passage_vectors ALTER COLUMN embedding SET STORAGE EXTERNAL;


--
-- Name: passages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.passages (
    id bigint NOT NULL,
    memory uuid NOT NULL,
    speaker text,
    turn uuid,
    text text NOT NULL,
    terms tsvector NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: passages_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.passages ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.passages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: recoveries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.recoveries (
    conversation uuid NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: replica_addresses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.replica_addresses (
    replica uuid NOT NULL,
    for_executors text[] NOT NULL,
    for_peers text[] NOT NULL
);


--
-- Name: restores; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.restores (
    backup uuid NOT NULL,
    taken_at timestamp with time zone NOT NULL,
    restored_at timestamp with time zone NOT NULL
);


--
-- Name: seats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.seats (
    place text NOT NULL,
    user_name text NOT NULL,
    conversation uuid NOT NULL
);


--
-- Name: secrets; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.secrets (
    name text NOT NULL,
    sealed bytea NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: sent_file_pieces; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sent_file_pieces (
    file uuid NOT NULL,
    start bigint NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.sent_file_pieces ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: sent_files; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sent_files (
    id uuid NOT NULL,
    conversation uuid,
    name text NOT NULL,
    media_type text NOT NULL,
    caption text,
    size bigint NOT NULL,
    sha256 bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    user_name text DEFAULT 'owner'::text NOT NULL
);


--
-- Name: skill_files; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skill_files (
    project text NOT NULL,
    name text NOT NULL,
    path text NOT NULL,
    sha256 text NOT NULL,
    executable boolean NOT NULL,
    content bytea NOT NULL
);


--
-- Name: skill_limits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skill_limits (
    conversation uuid NOT NULL,
    skill text NOT NULL,
    tools text[] NOT NULL,
    hash text NOT NULL
);


--
-- Name: skills; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills (
    project text NOT NULL,
    name text NOT NULL,
    front text NOT NULL,
    origin text NOT NULL,
    digest text NOT NULL
);


--
-- Name: todos; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.todos (
    added_by uuid NOT NULL,
    conversation uuid,
    number integer NOT NULL,
    text bytea NOT NULL,
    done boolean DEFAULT false NOT NULL,
    removed_by uuid,
    user_name text DEFAULT 'owner'::text NOT NULL
);


--
-- Name: turns; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.turns (
    id uuid NOT NULL,
    conversation uuid NOT NULL,
    ordinal bigint NOT NULL,
    command boolean NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    cancel_requested boolean DEFAULT false NOT NULL,
    question uuid,
    error bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    ended_at timestamp with time zone,
    undone_by uuid,
    trace text,
    held_since timestamp with time zone,
    held_after bigint,
    released boolean DEFAULT false NOT NULL,
    CONSTRAINT turns_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'waiting'::text, 'done'::text, 'failed'::text, 'cancelled'::text])))
);


--
-- Name: turns_ordinal_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.turns ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.turns_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: voices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.voices (
    user_name text NOT NULL,
    engine text NOT NULL,
    voice text NOT NULL
);


--
-- Name: workspace_notices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workspace_notices (
    conversation uuid NOT NULL,
    target text NOT NULL,
    reason text NOT NULL,
    lost boolean DEFAULT true NOT NULL,
    call uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: workspaces; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workspaces (
    conversation uuid NOT NULL,
    executor text NOT NULL,
    targets text[] NOT NULL,
    private boolean NOT NULL,
    incarnation text NOT NULL,
    state text DEFAULT 'ready'::text NOT NULL,
    worker uuid,
    last_used timestamp with time zone DEFAULT now() NOT NULL,
    calls uuid[] DEFAULT '{}'::uuid[] NOT NULL,
    CONSTRAINT workspaces_state_check CHECK ((state = ANY (ARRAY['ready'::text, 'moving'::text, 'removing'::text])))
);


--
-- Data for Name: acts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.acts (id, created_at, user_name, action, summary, outcome) FROM stdin;
01a2ae93-9214-73b5-87d7-909dc426c3de	2026-12-25 19:00:36.502484+00	owner	POST /v1/executors/invites		ok
01a2ae93-9668-7013-9dd4-e1e51d5f83b7	2026-12-25 19:00:37.613896+00	owner	PUT /v1/secrets/DEPLOY_KEY		ok
01a2ae93-96af-754c-beb2-1f84fa63d627	2026-12-25 19:00:37.680449+00	owner	PUT /v1/custom-tools/greet		ok
01a2ae93-9712-70a7-9927-a6d0453e97b0	2026-12-25 19:00:37.779884+00	owner	PUT /v1/agents/reviewer		ok
01a2ae93-9749-71af-9437-e99e4397c255	2026-12-25 19:00:37.83332+00	owner	PUT /v1/users/dev	member; executors []; secrets []	ok
01a2ae93-976e-70a7-818f-002309545fa5	2026-12-25 19:00:37.872499+00	owner	POST /v1/tokens	c4f164c7-a297-86cc-87f2-9bde53a543e0, for dev	ok
01a2ae93-97e9-7730-8d7a-5594a20b8aaf	2026-12-25 19:00:37.993733+00	owner	POST /v1/automations/01a2ae93-9797-727c-8e31-38cc01013468/webhook		ok
01a2ae93-982d-770a-a34f-0e1c9f66a9d0	2026-12-25 19:00:38.06205+00	owner	POST /v1/skills	installed	ok
01a2ae93-98ca-7773-b825-dafc771c6d5c	2026-12-25 19:00:38.219293+00	owner	POST /v1/channels/pairings		ok
01a2ae93-9977-7380-8c75-e9921f480b68	2026-12-25 19:00:38.395695+00	owner	POST /v1/authority/rotate		ok
\.


--
-- Data for Name: authority; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.authority (only_row, certificate, sealed_key) FROM stdin;
t	\\x308201dc30820162a003020102021001a2ae93998f77ea9f6546a6ccd946a3300a06082a8648ce3d040303302d312b302906035504030c226c6f6e6761726d20617574686f7269747920626163613435316461623339363836383020170d3730303130313030303030305a180f34303936303130313030303030305a302d312b302906035504030c226c6f6e6761726d20617574686f7269747920626163613435316461623339363836383076301006072a8648ce3d020106052b8104002203620004a9702c7eb44b67eda79795026104e3d96269d76b81494c6b3331281f15a46eef089466c345952d88bb1640c506465d7a54a146eec88d80496a44a3f3bc32bd7bfda19f2231ef407641cdc98efbb2d8ed801e3ba661ee088f76c80beefa4a5d9da3453043300e0603551d0f0101ff040403020204301d0603551d0e04160414fd4198810dcd31adc6705b7888f6b8c39028207f30120603551d130101ff040830060101ff020100300a06082a8648ce3d0403030368003065023003077ff58c5fce44a37ef7b05dd866dc0b3b2283d2322c66b7947db45cd0b0d7583df60da08ac51e722b77d33155c12d023100aaf7e0c72ad16ae14a8281f9268375541515913656c3089239e1cdff1987e2529e9b4b90d889a91b42e0d4ff4c7b85d3	\\x02fd11e9c81300b98e26689c8323d6382881744046e59ecb79084230c6806881891ee3cefd89869036f99a74d94386ffed274d1f71b1df3d000be9c72729690803c1c53bb0dfb63588c462527067c5a1ef2dfe04f13a7b728b5eff99e725ce6e923af2c36090e6d361fc49e04db8dbf8e04052f8a85e17874e854dd99f53289f725a429a1855f660879e667d146c48503ea260bb36b5a81d7cf4d482c2d687123056c364746968f67a8f4185936a5bbb58fa5aba18aab4b0cecd0d3d2b709fee4bf49f8e13908945d6d6d05b9963bff4db39953ca5780c9d085ba9a0cb3b
\.


--
-- Data for Name: automation_runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.automation_runs (id, automation, ordinal, cause, due_at, job, input, status, output, message, delivery, delivery_error, replica, check_at, active_since, ended_at) FROM stdin;
ef3fffb2-833e-86a3-ab4e-93c187a66dcf	01a2ae93-9797-727c-8e31-38cc01013468	1	manual	2026-12-25 19:00:39.084503+00	{"task":{"prompt":"A job.","context":null,"command":"true","secrets":[],"condition":null,"quiet":false,"timeout":900,"settings":{"executor":null,"folder":null,"model":null,"groups":null,"shell":null,"tools":["append_file","apply_patch","ask_user","cancel_reminder","check_file_modified","check_process","clawhub_install","code_task_session","compact_context","consult_agent","create_automation","delegate_task","delete_automation","describe_tool","edit_automation","end_turn","end_wake_session","execute_javascript","execute_python","fetch_url","get_current_time","get_news","get_system_info","get_weather","get_youtube_transcript","git_commit","git_diff","git_log","git_status","greet","image_search","index_text","kill_process","list_automations","list_directory","list_executors","list_known_contacts","list_reminders","load_skill","observe","present_files","read_file","read_journal","read_pdf","read_reddit","read_reddit_post","read_result","read_wikipedia","run_automation_now","run_background","run_command","run_skill_script","run_task","say","search_collection","search_files","search_past_conversations","search_tools","search_web","search_youtube","self_restart","self_status","send_dm","send_file","send_message_to","set_reminder","state_delete","state_get","state_list","state_set","str_replace","switch_activity","switch_agent","tail_file","think","todo_add","todo_complete","todo_list","todo_remove","toggle_automation","transfer_file","update_knowledge","update_memory","update_working_memory","use_tool","view_image","wait","workspace_delete","workspace_move","write_file","write_journal","write_process"],"parent":{"conversation":"3565fdee-465f-80db-aa85-7734a783de85","turn":null},"automation":true}}}	\N	done	\\x5b6578697420636f646520305d	\N	none	\N	01a2ae93-90b3-75a8-a57f-a1d3e95d944d	\N	2026-12-25 19:00:39.292563+00	2026-12-25 19:00:39.480675+00
\.


--
-- Data for Name: automations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.automations (id, owner, kind, name, schedule, job, home, deliver_to, approvals, state, why, next_at, failures, webhook, revision, created_at, changed_at) FROM stdin;
01a2ae93-9797-727c-8e31-38cc01013468	owner	automation	weekly	{"text":"every 7 days","zone":"Etc/UTC","rule":{"every":{"seconds":604800,"from":"2026-12-25T19:00:37Z"}}}	{"task":{"prompt":"A job.","context":null,"command":"true","secrets":[],"condition":null,"quiet":false,"timeout":900,"settings":{"executor":null,"folder":null,"model":null,"groups":null,"shell":null,"tools":["append_file","apply_patch","ask_user","cancel_reminder","check_file_modified","check_process","clawhub_install","code_task_session","compact_context","consult_agent","create_automation","delegate_task","delete_automation","describe_tool","edit_automation","end_turn","end_wake_session","execute_javascript","execute_python","fetch_url","get_current_time","get_news","get_system_info","get_weather","get_youtube_transcript","git_commit","git_diff","git_log","git_status","greet","image_search","index_text","kill_process","list_automations","list_directory","list_executors","list_known_contacts","list_reminders","load_skill","observe","present_files","read_file","read_journal","read_pdf","read_reddit","read_reddit_post","read_result","read_wikipedia","run_automation_now","run_background","run_command","run_skill_script","run_task","say","search_collection","search_files","search_past_conversations","search_tools","search_web","search_youtube","self_restart","self_status","send_dm","send_file","send_message_to","set_reminder","state_delete","state_get","state_list","state_set","str_replace","switch_activity","switch_agent","tail_file","think","todo_add","todo_complete","todo_list","todo_remove","toggle_automation","transfer_file","update_knowledge","update_memory","update_working_memory","use_tool","view_image","wait","workspace_delete","workspace_move","write_file","write_journal","write_process"],"parent":{"conversation":"3565fdee-465f-80db-aa85-7734a783de85","turn":null},"automation":true}}}	3565fdee-465f-80db-aa85-7734a783de85	3565fdee-465f-80db-aa85-7734a783de85	{}	active	\N	2027-01-01 19:00:37+00	0	\\x02fd11e9c81300b98e1b038af1ca2933e3ebf4760c1879e899aaeede8c76890499f2af56048cad3bce8977dbe8cb00e712ff26f10bce09280c3f7ca953316385a476d022dde9f02d9174b83280c218bf5650367f83cc01	1	2026-12-25 19:00:37.964695+00	2026-12-25 19:00:37.964695+00
\.


--
-- Data for Name: caller_calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.caller_calls (call, arguments, expires_at, result) FROM stdin;
01a2ae93-95e9-7001-919b-8941b2e754ee	{}	2026-12-25 19:00:41.133842+00	{}
\.


--
-- Data for Name: calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.calls (id, conversation, turn, tool, request, progress, executors, result, cancel_requested, owed, owner, due_at, waiting_for, waited, parked_at, subject, question, expires_at, decision, decided_at, created_at, finished_at, user_name, agent, summary, outcome, approval, decided_by, rule_approval, rule_subject, rule_decision, rule_decided_by, trace, doubtful) FROM stdin;
01a2ae93-95e9-7001-919b-8941b2e754ee	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-95b6-7596-9328-89e62224be1a	run_command	{"name":"run_command","arguments":{"command":"echo kept > note.txt; echo written"}}	{"all":false,"members":[{"executor":"home","binding":{"executor":"home","incarnation":"01a2ae93-9280-77d9-be89-b8a360670f6a","start_by_ms":1798228837480},"local":false,"notice":null,"state":"bound"}]}	{home}	{"ok":true,"text":"written\\n[exit code 0]","data":{"exit_code":0,"stdout":"written\\n","stderr":"","timed_out":false,"truncated":false,"cancelled":false,"running":false,"next_offset":8},"executors":["home"]}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:37.482976+00	2026-12-25 19:00:37.513035+00	owner	default	echo kept > note.txt; echo written	ok	\N	\N	\N	\N	\N	\N	\N	f
01a2ae93-9797-727c-8e31-38cc01013468	\N	\N	create_automation	{"name":"create_automation","arguments":{"name":"weekly","description":"A job.","schedule":"every 7 days","command":"true"}}	\N	{}	{"ok":true,"text":"Created automation 01a2ae93-9797-727c-8e31-38cc01013468: weekly\\nDue Fri 2027-01-01T19:00:37+00:00\\nDue Fri 2027-01-08T19:00:37+00:00\\nDue Fri 2027-01-15T19:00:37+00:00\\nIt reports to conversation 3565fdee-465f-80db-aa85-7734a783de85.","data":{"id":"01a2ae93-9797-727c-8e31-38cc01013468","kind":"automation","name":"weekly","description":"A job.","command":"true","executor":null,"schedule":"every 7 days","enabled":true,"state":"active","why":null,"next":"2027-01-01T19:00:37+00:00","times":["2027-01-01T19:00:37+00:00","2027-01-08T19:00:37+00:00","2027-01-15T19:00:37+00:00"],"failures":0,"deliver_to":"3565fdee-465f-80db-aa85-7734a783de85","chat":null,"webhook":false,"automation_id":"01a2ae93-9797-727c-8e31-38cc01013468"},"executors":[]}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:37.982649+00	2026-12-25 19:00:37.985796+00	owner	\N	weekly	ok	\N	\N	\N	\N	\N	\N	\N	f
01a2ae93-9b06-758f-b994-9eb35c1a2b4a	\N	\N	todo_add	{"name":"todo_add","arguments":{"text":"Buy milk"}}	\N	{}	{"ok":true,"text":"Added item 1: Buy milk","data":{"item_id":1,"text":"Buy milk","done":false},"executors":[]}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:38.820105+00	2026-12-25 19:00:38.822916+00	owner	\N	Buy milk	ok	\N	\N	\N	\N	\N	\N	\N	f
01a2ae93-9b32-750b-8ac8-73af12bfa480	\N	\N	send_file	{"name":"send_file","arguments":{"path":"note.txt","executor":"home"}}	{"executors":["home"],"notices":[]}	{home}	{"ok":true,"text":"Sent note.txt (5 B) to the user, at /v1/files/b0a8e4f1-6441-8bea-8b66-36610bba074a","data":{"files":[{"id":"b0a8e4f1-6441-8bea-8b66-36610bba074a","name":"note.txt","media_type":"text/plain","size":5,"caption":null,"sha256":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","url":"/v1/files/b0a8e4f1-6441-8bea-8b66-36610bba074a","type":null}]},"executors":["home"],"notices":["File note.txt (5 B)\\n  Save it with `longarm cp --sent b0a8e4f1-6441-8bea-8b66-36610bba074a .`"]}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:38.846703+00	2026-12-25 19:00:38.968139+00	owner	\N	note.txt	ok	\N	\N	\N	\N	\N	\N	\N	f
01a2ae93-9bde-77bf-89dd-22a434a98807	\N	\N	run_automation_now	{"name":"run_automation_now","arguments":{"automation_id":"01a2ae93-9797-727c-8e31-38cc01013468"}}	\N	{}	{"ok":true,"text":"Queued a run of \\"weekly\\". It will report by itself.","data":{"automation_id":"01a2ae93-9797-727c-8e31-38cc01013468","run_id":"ef3fffb2-833e-86a3-ab4e-93c187a66dcf"},"executors":[]}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:39.269812+00	2026-12-25 19:00:39.275892+00	owner	\N	01a2ae93-9797-727c-8e31-38cc01013468	ok	\N	\N	\N	\N	\N	\N	\N	f
ec9bb5fd-3a7b-8719-b0ac-408867caad2e	ef3fffb2-833e-86a3-ab4e-93c187a66dcf	\N	run_command	{"name":"run_command","arguments":{"command":"true","timeout":900,"secrets":[]}}	{"all":false,"members":[{"executor":"home","binding":{"executor":"home","incarnation":"01a2ae93-9280-77d9-be89-b8a360670f6a","start_by_ms":1798228839358},"local":false,"notice":null,"state":"bound"}]}	{home}	{"ok":true,"text":"[exit code 0]","data":{"exit_code":0,"stdout":"","stderr":"","timed_out":false,"truncated":false,"cancelled":false,"running":false,"next_offset":0},"executors":["home"]}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:39.372663+00	2026-12-25 19:00:39.478938+00	owner	default	true	ok	\N	\N	\N	\N	\N	\N	\N	f
01a2ae93-a1a7-74f2-a0f7-91d0dbd3bb60	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a18d-72a7-a2f5-bf548624850d	compact_context	{"name":"compact_context","arguments":{}}	\N	{}	{"ok":true,"text":"The conversation is compacted before your next step.","data":{},"executors":[],"directive":{"compact":{"aggressive":false}}}	f	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	\N	2026-12-25 19:00:40.48937+00	2026-12-25 19:00:40.501441+00	owner	default		ok	\N	\N	\N	\N	\N	\N	\N	f
\.


--
-- Data for Name: chat_accounts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_accounts (platform, id, user_name, in_config) FROM stdin;
telegram	1001	owner	t
\.


--
-- Data for Name: chat_bots; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_bots (platform, bot, name, holder, cursor, connected, fault, fatal) FROM stdin;
telegram	4242	@arm_bot	01a2ae93-90b3-75a8-a57f-a1d3e95d944d	2 1798225236	t	\N	f
\.


--
-- Data for Name: chat_feeds; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_feeds (conversation, chat, seq, state) FROM stdin;
3565fdee-465f-80db-aa85-7734a783de85	1df11ae0-6fcf-419c-abb7-310efdd50843	4	{"turn":null,"chat":"1df11ae0-6fcf-419c-abb7-310efdd50843","reply_to":null,"replies":1,"answered":true,"command":false,"lines":[],"lines_from":0,"lines_passed":true,"open":[],"muted":0}
\.


--
-- Data for Name: chat_lines; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_lines (id, chat, sender, text, said_at) FROM stdin;
75f382e9-b5b0-4b02-988f-955205c50a72	1df11ae0-6fcf-419c-abb7-310efdd50843	Owner	Hello	2026-12-25 19:00:41.133842+00
\.


--
-- Data for Name: chat_origins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_origins (message, conversation, chat, reply_to) FROM stdin;
78117747-212d-8bf8-9551-2a008e844767	3565fdee-465f-80db-aa85-7734a783de85	1df11ae0-6fcf-419c-abb7-310efdd50843	\N
\.


--
-- Data for Name: chat_outbox; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_outbox (id, ordinal, platform, room, topic, body, version, subject, outcome, run, shown, state, error, blocked, retry_at, expires_at) FROM stdin;
cbaf2ae6-841b-8775-9801-4c21f445afdc	1	telegram	user:1001		{"text":{"blocks":[{"markdown":"Heard: Hello"}],"reply_to":null}}	0	\N	\N	\N	[{"id":"3","digest":"09cd9c4c-5ebb-8c36-b0cb-9b5118014bfd"}]	sent	\N	f	2026-12-25 19:00:37.079886+00	2027-01-01 19:00:37.079886+00
\.


--
-- Data for Name: chat_updates; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_updates (id, ordinal, platform, lane, body, received_at) FROM stdin;
78117747-212d-8bf8-9551-2a008e844767	1	telegram	message 1001 	\N	2026-12-25 19:00:36.822527+00
\.


--
-- Data for Name: chat_uploads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chat_uploads (id, ordinal, platform, conversation, name, size, awaited, expires_at) FROM stdin;
01a2ae93-95e9-7001-919b-8941b2e754ee	1	discord	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	late.txt	0	f	2026-12-25 19:00:41.133842+00
\.


--
-- Data for Name: chats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chats (id, platform, room, topic, title, handle, alias, active_at) FROM stdin;
1df11ae0-6fcf-419c-abb7-310efdd50843	telegram	user:1001		User1001	user1001	\N	2026-12-25 19:00:36.87015+00
\.


--
-- Data for Name: checkpoints; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.checkpoints (conversation, after, carried) FROM stdin;
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	4	{"briefed":{"sections":{"Knowledge":"## Keys\\nThe spare key is under the geranium.","More tools":"Call these through use_tool. describe_tool gives their arguments.\\nagents: consult_agent run_task switch_activity switch_agent\\nautomations: create_automation delete_automation edit_automation list_automations run_automation_now toggle_automation\\ncode: code_task_session execute_javascript execute_python\\ncustom: greet\\nfiles: append_file apply_patch list_executors present_files send_file transfer_file view_image workspace_delete workspace_move\\nflow: compact_context end_turn end_wake_session read_result say think wait\\ngit: git_commit git_diff git_log git_status\\njournal: read_journal write_journal\\nmemory: search_past_conversations update_knowledge update_memory update_working_memory\\nnews: get_news\\nobservation: check_file_modified tail_file\\npdf: read_pdf\\nrag: index_text search_collection\\nreddit: read_reddit read_reddit_post\\nreminders: cancel_reminder list_reminders set_reminder\\nself: get_current_time self_restart self_status\\nshell: check_process kill_process run_background write_process\\nskills: clawhub_install load_skill run_skill_script\\nstate: state_delete state_get state_list state_set\\nsubagents: delegate_task\\nsystem: get_system_info\\ntodo: todo_add todo_complete todo_list todo_remove\\nweather: get_weather\\nweb: fetch_url image_search search_web\\nwikipedia: read_wikipedia\\nyoutube: get_youtube_transcript search_youtube","Other agents":"reviewer: Reviews.","Situation":"Today is Friday, 2026-12-25.","Skills":"When a task matches a skill, first call load_skill(name) through use_tool, and follow it.\\ninstalled: A skill in the database."},"core":["ask_user","describe_tool","list_directory","read_file","run_command","search_files","search_tools","str_replace","use_tool","write_file"]}}
\.


--
-- Data for Name: completions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.completions (id, conversation, request, parent, after_seq, ending, ended_seq, created_at, ended_at) FROM stdin;
01a2ae93-9dd1-7355-be16-3cfaae5467e9	01a2ae93-9dd1-7355-be16-3cfaae5467e9	55748763-da58-857d-8d68-2cc4ab85abf2	\N	0	c124e359-3edb-8f45-8f57-37beba3eb985	4	2026-12-25 19:00:39.6475+00	2026-12-25 19:00:39.943469+00
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.conversations (id, settings, owner, epoch, last_seq, due_at, signal, resumes, created_at, active_at, parent, parent_call, switched) FROM stdin;
3565fdee-465f-80db-aa85-7734a783de85	{"executor":null,"folder":null,"model":null,"groups":null,"shell":null,"main":true}	\N	2	4	\N	1	0	2026-12-25 19:00:36.885999+00	2026-12-25 19:00:37.063418+00	\N	\N	\N
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	{"executor":"home","folder":null,"model":null,"groups":null,"shell":null}	\N	4	10	\N	2	0	2026-12-25 19:00:37.192335+00	2026-12-25 19:00:37.59493+00	\N	\N	\N
ef3fffb2-833e-86a3-ab4e-93c187a66dcf	{"executor":null,"folder":null,"model":null,"groups":null,"shell":null,"tools":["append_file","apply_patch","ask_user","cancel_reminder","check_file_modified","check_process","clawhub_install","code_task_session","compact_context","consult_agent","create_automation","delegate_task","delete_automation","describe_tool","edit_automation","end_turn","end_wake_session","execute_javascript","execute_python","fetch_url","get_current_time","get_news","get_system_info","get_weather","get_youtube_transcript","git_commit","git_diff","git_log","git_status","greet","image_search","index_text","kill_process","list_automations","list_directory","list_executors","list_known_contacts","list_reminders","load_skill","observe","present_files","read_file","read_journal","read_pdf","read_reddit","read_reddit_post","read_result","read_wikipedia","run_automation_now","run_background","run_command","run_skill_script","run_task","say","search_collection","search_files","search_past_conversations","search_tools","search_web","search_youtube","self_restart","self_status","send_dm","send_file","send_message_to","set_reminder","state_delete","state_get","state_list","state_set","str_replace","switch_activity","switch_agent","tail_file","think","todo_add","todo_complete","todo_list","todo_remove","toggle_automation","transfer_file","update_knowledge","update_memory","update_working_memory","use_tool","view_image","wait","workspace_delete","workspace_move","write_file","write_journal","write_process"],"parent":{"conversation":"3565fdee-465f-80db-aa85-7734a783de85","turn":null},"automation":true}	\N	0	0	\N	0	0	2026-12-25 19:00:39.329998+00	2026-12-25 19:00:39.329998+00	\N	\N	\N
01a2ae93-9dd1-7355-be16-3cfaae5467e9	{"executor":null,"folder":null,"model":null,"groups":null,"shell":null,"caller":{"instructions":"","tools":[]}}	\N	2	4	\N	1	0	2026-12-25 19:00:39.612894+00	2026-12-25 19:00:39.928305+00	\N	\N	\N
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	{"executor":null,"folder":null,"model":null,"groups":null,"shell":null}	\N	6	12	\N	3	0	2026-12-25 19:00:39.9589+00	2026-12-25 19:00:40.605098+00	\N	\N	\N
\.


--
-- Data for Name: custom_tools; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.custom_tools (name, revision, sealed) FROM stdin;
greet	01a2ae93-9707-7759-9337-d203520db5d1	\\x02fd11e9c81300b98ebd5bfb04112d40e5db07f7dbb8aed616f045a3a7fb252686b9e5c855d803fff3205dfd7cda97134134a19671a6e5e61119a1b14eba2fb253823621aa03de19e6a1f2f03a9b0010431db61757f4afc0a82e459605893d1095ef23eb1b4250e00169f3a7e181a775f1f633a8a9ee56ba3c7ef117dbca8d933fd38ecca6a99dfb0e0550a08c1258014b721dcbe5912500df4c7ba38084c1e25ee4f4f5f37020dff1c853b8232c514f3f18608a9e9f3c30f7d707f249e7d4d550a1ff630ee3d6cd02ccce838bc975f984d27a416273590f8f4eeada1cb054dbe239c9a69f42e4240809b0f410f5ee7af4b919f5c379b91e7d65fe5df7bd65e776398a3fc6cb0c46c8064646b7b59a48f5ea108488a6d5628e559f50fb71b5edd219a229170d2840bd395c7c85a610
\.


--
-- Data for Name: definitions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.definitions (kind, name, body) FROM stdin;
agent	reviewer	{"description":"Reviews."}
\.


--
-- Data for Name: drains; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.drains (executor, moved, obstacle, instance) FROM stdin;
revoked	0	\N	\N
\.


--
-- Data for Name: episode_claims; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.episode_claims (memory, conversation, summarised, due_at, attempts, owner, epoch) FROM stdin;
aac1e58d-bf93-8ffb-90f6-8fdaab0cc8e4	3565fdee-465f-80db-aa85-7734a783de85	0	2026-12-25 19:00:40.626134+00	0	\N	0
e53c6b3b-753d-81c4-9e21-bd45c0584614	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	0	2026-12-25 19:00:40.669547+00	0	\N	0
a8a510b7-1fac-8372-81d7-041c343d334f	01a2ae93-9dd1-7355-be16-3cfaae5467e9	0	2026-12-25 19:00:40.709073+00	0	\N	0
d590335c-afc0-8218-897c-8a721ea29ceb	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	0	2026-12-25 19:00:40.733414+00	0	\N	0
\.


--
-- Data for Name: executors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.executors (name, public_key, pool, seat, dial, revoked_at, link, replica, instance, hello, last_seen, authority) FROM stdin;
home	\\x3076301006072a8648ce3d020106052b8104002203620004018cee8de940e4a6af980fed4426b2a5e7c529f9876903023b5b8ddd83d81fc2a688dfba030f98f6c23acce5b4b43302bb2c8f4ec5983ef1c66a08d57dcec1d4b3a202da04b650ccf1fde24487c9a46b74d678018bab20c92852d667c9c64129	\N	\N	\N	\N	01a2ae93-92fb-711f-91a9-dc93a39aa877	01a2ae93-90b3-75a8-a57f-a1d3e95d944d	\\x01a2ae9392e8741d9ec5444337932ff7	\\x0a05302e312e301a2430316132616539332d393238302d373764392d626538392d6238613336303637306636612085a6cef4aa342a0e0a046172636812067838365f36342a0b0a026f7312056c696e75783a242f746d702f6c6f6e6761726d2d3251686d41632f686f6d652d332d776f726b73706163654a0b72756e5f636f6d6d616e644a0e72756e5f6261636b67726f756e644a0d636865636b5f70726f636573734a0c6b696c6c5f70726f636573734a0d77726974655f70726f636573734a0e657865637574655f707974686f6e4a12657865637574655f6a6176617363726970744a0a6769745f7374617475734a086769745f646966664a076769745f6c6f674a0a6769745f636f6d6d69744a0f6765745f73797374656d5f696e666f4a1072756e5f736b696c6c5f7363726970744a09726561645f66696c654a0a77726974655f66696c654a0b617070656e645f66696c654a0e6c6973745f6469726563746f72794a0b7374725f7265706c6163654a0b6170706c795f70617463684a0c7365617263685f66696c65734a10776f726b73706163655f64656c6574654a0e776f726b73706163655f6d6f76654a0a766965775f696d6167654a097461696c5f66696c654a13636865636b5f66696c655f6d6f6469666965644a08726561645f7064664a1062726f777365725f6e617669676174654a0d62726f777365725f636c69636b4a0c62726f777365725f747970654a1262726f777365725f73637265656e73686f744a166465736b746f705f73657373696f6e5f7374617475734a146465736b746f705f73657373696f6e5f766965774a156465736b746f705f73657373696f6e5f636c69636b4a146465736b746f705f73657373696f6e5f747970654a186465736b746f705f73657373696f6e5f6b657970726573734a186465736b746f705f73657373696f6e5f6f70656e5f75726c4a146465736b746f705f73657373696f6e5f73746f70520f6c616e646c6f636b2b6d6f756e74735a0b66756c6c2d616363657373623c2f7573722f6c6f63616c2f7362696e3a2f7573722f6c6f63616c2f62696e3a2f7573722f7362696e3a2f7573722f62696e3a2f7362696e3a2f62696e6a056c696e757872067838365f3634	2026-12-25 19:00:36.750188+00	\\x9072a769fb5191b7879bc59a938485010390fc1d8c272a222932f509fe023ae5
revoked	\N	\N	\N	\N	2026-12-25 19:00:41.133842+00	\N	\N	\N	\N	\N	\N
\.


--
-- Data for Name: former_authorities; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.former_authorities (certificate, sealed_key, replaced_at) FROM stdin;
\\x308201dd30820162a003020102021001a2ae93910770e18a76b18ec2619242300a06082a8648ce3d040303302d312b302906035504030c226c6f6e6761726d20617574686f7269747920396531353530323163643864383737633020170d3730303130313030303030305a180f34303936303130313030303030305a302d312b302906035504030c226c6f6e6761726d20617574686f7269747920396531353530323163643864383737633076301006072a8648ce3d020106052b810400220362000408017c73f4995cd97cfd93bcb9ca4f90e0a3cacdc71d450fa487bbeae6f2289e2d81bbadaa79922e52b008643e48f3bf27b88fbc64a3ad61a0cf39a8e8dda3e6c788f7a027624529c50ff1d4b39b3fcee468975f28185a21bcc6d687bfb708afa3453043300e0603551d0f0101ff040403020204301d0603551d0e04160414ba0087805a1867c8edefaf4ccf6b7f1ce366295f30120603551d130101ff040830060101ff020100300a06082a8648ce3d04030303690030660231008987a3df02d5b3c00c7eb370d7cc96d70edb8d5d7769d27f1345337bd25aec385cf5e43261982b9770fcc1175bb778d2023100f44828ed11da0762d5211e82c310832b9ffd86f8383cadab320b75b7ab12df4e61eacfdfc2c5ff9559cd397b2def6c96	\\x02fd11e9c81300b98ef692787976b0a38c060de0ba82719b404cb02404681b5b3eaad4c7e1b3f2cbc7a1ae78f56c874a9950193afde15e8d5f5b425e132dcf05e656edcb3cb3ba69dfe9292c654a316730178c7b69be6c4cb2726951a5be75fd7c0f7dd1df392bab259646f9347267019ad96d69252d18da4d8b595aa5c7465c974c142de5d38705b022f5a7e74a2ac978b5b21aa87358c9699da1b4f33e29ac579e84695c07260c9b79220e0e866b4107c3815220d414e812919b0e8b7194ffa57d044efe3f34f0d200d4a56683681f0346eb2048b6030fb21243f0fd6e	2026-12-25 19:00:38.446178+00
\.


--
-- Data for Name: invites; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.invites (id, name, pool, local, dial, expires_at, used_at, authority) FROM stdin;
\\x67195ce3115d3a403a729fedb61c65d54aefcfb1ef6bdc1d01488d6076301051	home	f	f	\N	2026-12-26 19:00:36.524024+00	2026-12-25 19:00:36.673491+00	\\x863d35b31ccf0f870fc0a9163ae7f0f8dd35c58c9d25990f95d2e38c300c5a33
\.


--
-- Data for Name: journal; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.journal (conversation, seq, turn, entry, created_at) FROM stdin;
3565fdee-465f-80db-aa85-7734a783de85	1	01a2ae93-93b9-713e-ba46-613123d3756c	{"briefed":{"sections":{"More tools":"Call these through use_tool. describe_tool gives their arguments.\\nagents: consult_agent run_task switch_activity switch_agent\\nautomations: create_automation delete_automation edit_automation list_automations run_automation_now toggle_automation\\ncode: code_task_session execute_javascript execute_python\\nfiles: append_file apply_patch list_executors present_files send_file transfer_file view_image workspace_delete workspace_move\\nflow: compact_context end_turn end_wake_session read_result say think wait\\ngit: git_commit git_diff git_log git_status\\njournal: read_journal write_journal\\nmemory: search_past_conversations update_knowledge update_memory update_working_memory\\nmessaging: list_known_contacts observe send_dm send_message_to\\nnews: get_news\\nobservation: check_file_modified tail_file\\npdf: read_pdf\\nrag: index_text search_collection\\nreddit: read_reddit read_reddit_post\\nreminders: cancel_reminder list_reminders set_reminder\\nself: get_current_time self_restart self_status\\nshell: check_process kill_process run_background write_process\\nskills: clawhub_install load_skill run_skill_script\\nstate: state_delete state_get state_list state_set\\nsubagents: delegate_task\\nsystem: get_system_info\\ntodo: todo_add todo_complete todo_list todo_remove\\nweather: get_weather\\nweb: fetch_url image_search search_web\\nwikipedia: read_wikipedia\\nyoutube: get_youtube_transcript search_youtube","Situation":"Today is Friday, 2026-12-25."},"core":["ask_user","describe_tool","list_directory","read_file","run_command","search_files","search_tools","str_replace","use_tool","write_file"]}}	2026-12-25 19:00:37.012296+00
3565fdee-465f-80db-aa85-7734a783de85	2	01a2ae93-93b9-713e-ba46-613123d3756c	{"message":{"id":"78117747-212d-8bf8-9551-2a008e844767","role":"user","text":"Hello"}}	2026-12-25 19:00:37.012296+00
3565fdee-465f-80db-aa85-7734a783de85	3	01a2ae93-93b9-713e-ba46-613123d3756c	{"reply":{"text":"Heard: Hello","stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[]}}}}	2026-12-25 19:00:37.056854+00
3565fdee-465f-80db-aa85-7734a783de85	4	01a2ae93-93b9-713e-ba46-613123d3756c	{"turn_ended":{"status":"done","text":"Heard: Hello","error":null}}	2026-12-25 19:00:37.063418+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	1	01a2ae93-94e2-7780-9098-4c6c95db666c	{"briefed":{"sections":{"More tools":"Call these through use_tool. describe_tool gives their arguments.\\nagents: consult_agent run_task switch_activity switch_agent\\nautomations: create_automation delete_automation edit_automation list_automations run_automation_now toggle_automation\\ncode: code_task_session execute_javascript execute_python\\nfiles: append_file apply_patch list_executors present_files send_file transfer_file view_image workspace_delete workspace_move\\nflow: compact_context end_turn end_wake_session read_result say think wait\\ngit: git_commit git_diff git_log git_status\\njournal: read_journal write_journal\\nmemory: search_past_conversations update_knowledge update_memory update_working_memory\\nnews: get_news\\nobservation: check_file_modified tail_file\\npdf: read_pdf\\nrag: index_text search_collection\\nreddit: read_reddit read_reddit_post\\nreminders: cancel_reminder list_reminders set_reminder\\nself: get_current_time self_restart self_status\\nshell: check_process kill_process run_background write_process\\nskills: clawhub_install load_skill run_skill_script\\nstate: state_delete state_get state_list state_set\\nsubagents: delegate_task\\nsystem: get_system_info\\ntodo: todo_add todo_complete todo_list todo_remove\\nweather: get_weather\\nweb: fetch_url image_search search_web\\nwikipedia: read_wikipedia\\nyoutube: get_youtube_transcript search_youtube","Situation":"Today is Friday, 2026-12-25. This conversation's executor is \\"home\\"."},"core":["ask_user","describe_tool","list_directory","read_file","run_command","search_files","search_tools","str_replace","use_tool","write_file"]}}	2026-12-25 19:00:37.304231+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	2	01a2ae93-94e2-7780-9098-4c6c95db666c	{"message":{"id":"01a2ae93-94d0-730c-9e0b-f7b72003bb35","role":"user","text":"Grüße, 世界 \\\\N \\t a NUL \\u0000 and \\\\."}}	2026-12-25 19:00:37.304231+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	3	01a2ae93-94e2-7780-9098-4c6c95db666c	{"reply":{"text":"Heard: Grüße, 世界 \\\\N \\t a NUL \\u0000 and \\\\.","stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[]}}}}	2026-12-25 19:00:37.388966+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	4	01a2ae93-94e2-7780-9098-4c6c95db666c	{"turn_ended":{"status":"done","text":"Heard: Grüße, 世界 \\\\N \\t a NUL \\u0000 and \\\\.","error":null}}	2026-12-25 19:00:37.398336+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	5	01a2ae93-95b6-7596-9328-89e62224be1a	{"message":{"id":"01a2ae93-95a5-7563-b21b-49f426c2b8d6","role":"user","text":"run echo kept > note.txt; echo written"}}	2026-12-25 19:00:37.467662+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	6	01a2ae93-95b6-7596-9328-89e62224be1a	{"reply":{"text":"","calls":[{"id":"call_2_0","name":"run_command","arguments":{"Ok":{"command":"echo kept > note.txt; echo written"}}}],"stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[{}]}}}}	2026-12-25 19:00:37.482976+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	7	01a2ae93-95b6-7596-9328-89e62224be1a	{"call_started":{"call":"01a2ae93-95e9-7001-919b-8941b2e754ee","index":0,"tool":"run_command","summary":"echo kept > note.txt; echo written","request":{"name":"run_command","arguments":{"command":"echo kept > note.txt; echo written"}}}}	2026-12-25 19:00:37.482976+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	8	01a2ae93-95b6-7596-9328-89e62224be1a	{"call_finished":{"call":"01a2ae93-95e9-7001-919b-8941b2e754ee","tool":"run_command","output":{"ok":true,"text":"written\\n[exit code 0]","data":{"exit_code":0,"stdout":"written\\n","stderr":"","timed_out":false,"truncated":false,"cancelled":false,"running":false,"next_offset":8},"executors":["home"]},"millis":21}}	2026-12-25 19:00:37.513035+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	9	01a2ae93-95b6-7596-9328-89e62224be1a	{"reply":{"text":"Ran. written\\n[exit code 0]","stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[]}}}}	2026-12-25 19:00:37.554355+00
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	10	01a2ae93-95b6-7596-9328-89e62224be1a	{"turn_ended":{"status":"done","text":"Ran. written\\n[exit code 0]","error":null}}	2026-12-25 19:00:37.59493+00
01a2ae93-9dd1-7355-be16-3cfaae5467e9	3	01a2ae93-9e9b-72d1-9990-c550d53ece26	{"reply":{"text":"Heard: Hi","stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[]}}}}	2026-12-25 19:00:39.916761+00
01a2ae93-9dd1-7355-be16-3cfaae5467e9	4	01a2ae93-9e9b-72d1-9990-c550d53ece26	{"turn_ended":{"status":"done","text":"Heard: Hi","error":null}}	2026-12-25 19:00:39.928305+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	8	01a2ae93-a18d-72a7-a2f5-bf548624850d	{"message":{"id":"01a2ae93-a186-7690-be7c-e4cf84abf24d","role":"user","text":"/compact"}}	2026-12-25 19:00:40.480882+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	9	01a2ae93-a18d-72a7-a2f5-bf548624850d	{"call_started":{"call":"01a2ae93-a1a7-74f2-a0f7-91d0dbd3bb60","index":null,"tool":"compact_context","summary":"","request":{"name":"compact_context","arguments":{}}}}	2026-12-25 19:00:40.48937+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	10	01a2ae93-a18d-72a7-a2f5-bf548624850d	{"call_finished":{"call":"01a2ae93-a1a7-74f2-a0f7-91d0dbd3bb60","tool":"compact_context","output":{"ok":true,"text":"The conversation is compacted before your next step.","data":{},"executors":[],"directive":{"compact":{"aggressive":false}}},"millis":0}}	2026-12-25 19:00:40.501441+00
01a2ae93-9dd1-7355-be16-3cfaae5467e9	1	01a2ae93-9e9b-72d1-9990-c550d53ece26	{"briefed":{"sections":{"Knowledge":"## Keys\\nThe spare key is under the geranium.","More tools":"Call these through use_tool. describe_tool gives their arguments.\\nagents: consult_agent run_task switch_activity switch_agent\\nautomations: create_automation delete_automation edit_automation list_automations run_automation_now toggle_automation\\ncode: code_task_session execute_javascript execute_python\\ncustom: greet\\nfiles: append_file apply_patch list_executors present_files send_file transfer_file view_image workspace_delete workspace_move\\nflow: compact_context end_turn end_wake_session read_result say think wait\\ngit: git_commit git_diff git_log git_status\\njournal: read_journal write_journal\\nmemory: search_past_conversations update_knowledge update_memory update_working_memory\\nnews: get_news\\nobservation: check_file_modified tail_file\\npdf: read_pdf\\nrag: index_text search_collection\\nreddit: read_reddit read_reddit_post\\nreminders: cancel_reminder list_reminders set_reminder\\nself: get_current_time self_restart self_status\\nshell: check_process kill_process run_background write_process\\nskills: clawhub_install load_skill run_skill_script\\nstate: state_delete state_get state_list state_set\\nsubagents: delegate_task\\nsystem: get_system_info\\ntodo: todo_add todo_complete todo_list todo_remove\\nweather: get_weather\\nweb: fetch_url image_search search_web\\nwikipedia: read_wikipedia\\nyoutube: get_youtube_transcript search_youtube","Other agents":"reviewer: Reviews.","Situation":"Today is Friday, 2026-12-25.","Skills":"When a task matches a skill, first call load_skill(name) through use_tool, and follow it.\\ninstalled: A skill in the database."},"core":["ask_user","describe_tool","list_directory","read_file","run_command","search_files","search_tools","str_replace","use_tool","write_file"]}}	2026-12-25 19:00:39.882727+00
01a2ae93-9dd1-7355-be16-3cfaae5467e9	2	01a2ae93-9e9b-72d1-9990-c550d53ece26	{"message":{"id":"ef532fdb-c708-83b7-bcc8-fc41430073fc","role":"user","text":"Hi"}}	2026-12-25 19:00:39.882727+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	1	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	{"briefed":{"sections":{"Knowledge":"## Keys\\nThe spare key is under the geranium.","More tools":"Call these through use_tool. describe_tool gives their arguments.\\nagents: consult_agent run_task switch_activity switch_agent\\nautomations: create_automation delete_automation edit_automation list_automations run_automation_now toggle_automation\\ncode: code_task_session execute_javascript execute_python\\ncustom: greet\\nfiles: append_file apply_patch list_executors present_files send_file transfer_file view_image workspace_delete workspace_move\\nflow: compact_context end_turn end_wake_session read_result say think wait\\ngit: git_commit git_diff git_log git_status\\njournal: read_journal write_journal\\nmemory: search_past_conversations update_knowledge update_memory update_working_memory\\nnews: get_news\\nobservation: check_file_modified tail_file\\npdf: read_pdf\\nrag: index_text search_collection\\nreddit: read_reddit read_reddit_post\\nreminders: cancel_reminder list_reminders set_reminder\\nself: get_current_time self_restart self_status\\nshell: check_process kill_process run_background write_process\\nskills: clawhub_install load_skill run_skill_script\\nstate: state_delete state_get state_list state_set\\nsubagents: delegate_task\\nsystem: get_system_info\\ntodo: todo_add todo_complete todo_list todo_remove\\nweather: get_weather\\nweb: fetch_url image_search search_web\\nwikipedia: read_wikipedia\\nyoutube: get_youtube_transcript search_youtube","Other agents":"reviewer: Reviews.","Situation":"Today is Friday, 2026-12-25.","Skills":"When a task matches a skill, first call load_skill(name) through use_tool, and follow it.\\ninstalled: A skill in the database."},"core":["ask_user","describe_tool","list_directory","read_file","run_command","search_files","search_tools","str_replace","use_tool","write_file"]}}	2026-12-25 19:00:40.079608+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	2	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	{"message":{"id":"01a2ae93-9f9b-76cf-be87-0ae456227bcb","role":"user","text":"Something to summarise."}}	2026-12-25 19:00:40.079608+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	3	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	{"reply":{"text":"Heard: Something to summarise.","stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[]}}}}	2026-12-25 19:00:40.145834+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	4	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	{"turn_ended":{"status":"done","text":"Heard: Something to summarise.","error":null}}	2026-12-25 19:00:40.158736+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	5	01a2ae93-a089-75db-aeaa-7dbe0db8df45	{"message":{"id":"01a2ae93-a07d-7121-bccc-5377dc11c359","role":"user","text":"And more."}}	2026-12-25 19:00:40.365146+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	6	01a2ae93-a089-75db-aeaa-7dbe0db8df45	{"reply":{"text":"Heard: And more.","stop":"end","usage":{"input_tokens":100,"cached_tokens":0,"cache_write_tokens":0,"output_tokens":10},"native":{"origin":"openai-chat http://127.0.0.1:45567/v1 scripted","blocks":{"message":{},"calls":[]}}}}	2026-12-25 19:00:40.412502+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	7	01a2ae93-a089-75db-aeaa-7dbe0db8df45	{"turn_ended":{"status":"done","text":"Heard: And more.","error":null}}	2026-12-25 19:00:40.419818+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	11	01a2ae93-a18d-72a7-a2f5-bf548624850d	{"compacted":{"instructions":["Something to summarise.","And more."],"summary":"Heard: # Summary so far\\n\\n\\n# Transcript\\nuser: Something to summarise.\\nassistant: Heard: Something to summarise.\\nuser: And more.\\n\\nSummarise both in at most 1500 words.","recent":["assistant: Heard: And more.","user: /compact","call compact_context: {}","compact_context worked: The conversation is compacted before your next step."],"window":null}}	2026-12-25 19:00:40.594715+00
01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	12	01a2ae93-a18d-72a7-a2f5-bf548624850d	{"turn_ended":{"status":"done","text":"The conversation was compacted.","error":null}}	2026-12-25 19:00:40.605098+00
\.


--
-- Data for Name: kept_replies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.kept_replies (key, fingerprint, sealed, created_at) FROM stdin;
c4760090-b8fd-85ab-976e-1574fb3ca90b	3a788695-3716-82b5-93f9-65ef76ab4f7e	\\x02fd11e9c81300b98ebddd583ef7c5cbdadeb04b226d873193f326d76a2dde05c839ea05b94cf8a783141a1de39585ced91f141022a7e4eec9e0a7d35a00cfd17401d47e5217187183e4b6865ede5b0205db554a4571a73e60da3044dea1f730312324da2c02b1bfdc57bdfd648d12f706ebb2f09b1219a1137466262753d8d1f3fd28cd1a2bc75a4eb1a17958c8a5c3c5e821c6290835480b04f16eea16390634f1e57115dfede75194b6a7ef30e31a05997e8b500b7c93c4409aaead86ce2a13f273daf72cc3eba04cced407e35ebb6f13fdf0710ca6e3e179f531bf70565eabc42e84ac977b44b1bb88f79896099623bd2e510806262b26edbba2152b6162c2846dacb4335c1b7eee33e63b6ffb84c6185ab65eb3eeb36882bd5536c6bb4ad7a521248063404d7eaa143271bebc8f05ca84cef20443aa93b0466f29be58eddab01e6e3e080cfe62882e9050b6d70699dd11fc2d641b16057883e167576498c3623a20c4075a17f5e5fb826fc39bc1ca8654e971756f016b4bfa59c2f9aea0c216af85eeb20027498e39b993ed05333ee627658dbd7723a866dea3a92b1aa5c39b7461b1cf7f6beaba14c26a7368e48af6a42ddc99907ffd2bb73cfc0a19a41ee6516a0fc70924c8a967ecc5b42dc0356b58210b247f6f66c459b68cc9a64ee226b02301531ad38e38180e2db7c47a6ecddcfab7ccb06bd92373385337b3f71c1ca625c46b239f0dbda0587e48db91f803f802316e7a38159186166a6df9fb5d305e3c3c6c2df5679a0e4b4f697bfc4e62b0c331a03299a2060297fe1f2e8c0a9db3355e962f16b8455facd1b3057c18a7459e7b7100154618c7b6b20874f499929e27fcd57ea45e1ff061d65ae09b067699309e888f851bdab80422c0afa22e949c845367b5496bc27ffd7bd9097152bdd11f3e82f0714b64d9aeee467a8bf6c2f0c999d0f6b7dd3b4f18cca04d4fab5fe95372f800206f47adb27758d5153a59b03d	2026-12-25 19:00:36.543579+00
c3e4446d-30e7-8484-8642-f058e1e35284	8370ef01-96a4-87bc-b475-ffcac752f0f4	\\x02fd11e9c81300b98e7fbafbd2dc0c91032348ad5da90a679c87a129d5e0fbf60c274e0582494ac7c2ccfc78ea12741b862056660fa6e222d30b0e838b7b17cdb6841d9b8ea2b286ab24f35945b578e3b877be6876c24f975ec7c08075bb39c97c5b9697756ef27de0af75171a2fe7732d934274f8c2	2026-12-25 19:00:38.241877+00
c9074ec3-cdff-8d02-85e5-9cecb3dde21d	7cf4b3ea-3b7f-8829-969a-f19d641905eb	\\x02fd11e9c81300b98e0c16354bea2191f13100143d76e13dd5667dd506c10524e79ee61854dcbf0e5ee8fe426a20776a0273fb902da3740b0b7901bd132e66f951855a0ff386e96be787323e471c56082e34d894c712abe6a13dd3e63ae347f46af5b15734a6ba04b7dac0b684212c668da02848c47bca7a9ee9e62d0392802a63862eacb25469ae251ab7a4a9f14532154a6c88df9815e6ccb602bee391b91f3837a0a8cb5ad07281f2cb138b2afd58d57be1d0eef6e4e3d700b08fa9b09926be72e4fd1328caa4aa5b3f1ad0d362286dc944c3a513a402e31361984661bc64dba12822a714ddfa0d137e22761d5944901eea7a4cb9f042f45bafc3281754965aaf16f7628fb4fec7ae99ad249a056d64605d93ae64d731c5dbea95ada4369e2d46d4a3aa5722f35738aead303c1b5b39	2026-12-25 19:00:38.564606+00
\.


--
-- Data for Name: key_check; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.key_check (only_row, sealed, former_keys) FROM stdin;
t	\\x02fd11e9c81300b98e3b5bf5d251bb3f12ff6cee46ce6c428eddde1c62ad1d55b99d7fd3d7623a876eb657fb	{}
\.


--
-- Data for Name: last_restart; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.last_restart (only_row, call, turn, at) FROM stdin;
t	01a2ae93-95e9-7001-919b-8941b2e754ee	\N	2026-12-25 19:00:41.133842+00
\.


--
-- Data for Name: longarm_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.longarm_migrations (version, applied_at) FROM stdin;
1	2026-12-25 19:00:35.852102+00
2	2026-12-25 19:00:35.852102+00
3	2026-12-25 19:00:35.852102+00
4	2026-12-25 19:00:35.852102+00
5	2026-12-25 19:00:35.852102+00
6	2026-12-25 19:00:35.852102+00
7	2026-12-25 19:00:35.852102+00
8	2026-12-25 19:00:35.852102+00
9	2026-12-25 19:00:35.852102+00
10	2026-12-25 19:00:35.852102+00
11	2026-12-25 19:00:35.852102+00
12	2026-12-25 19:00:35.852102+00
13	2026-12-25 19:00:35.852102+00
14	2026-12-25 19:00:35.852102+00
15	2026-12-25 19:00:35.852102+00
16	2026-12-25 19:00:35.852102+00
17	2026-12-25 19:00:35.852102+00
18	2026-12-25 19:00:35.852102+00
19	2026-12-25 19:00:35.852102+00
20	2026-12-25 19:00:35.852102+00
21	2026-12-25 19:00:35.852102+00
\.


--
-- Data for Name: mcp_calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mcp_calls (id, work, fingerprint, request, session, rpc, replica, settled, created_at, touched_at, expires_at) FROM stdin;
01a2ae93-95e9-7001-919b-8941b2e754ee	01a2ae93-95e9-7001-919b-8941b2e754ee	01a2ae93-95e9-7001-919b-8941b2e754ee	\N	\N	\N	\N	t	2026-12-25 19:00:41.133842+00	2026-12-25 19:00:41.133842+00	2026-12-27 19:00:41.133842+00
\.


--
-- Data for Name: mcp_logins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mcp_logins (key, sealed, version, renewing_until) FROM stdin;
key	\N	0	\N
\.


--
-- Data for Name: mcp_questions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mcp_questions (call, replica, question, after, answer, heard, result) FROM stdin;
01a2ae93-95e9-7001-919b-8941b2e754ee	01a2ae93-95e9-7001-919b-8941b2e754ee	\N	0	\N	{}	{}
\.


--
-- Data for Name: mcp_servers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mcp_servers (key, listing, listed_at, trouble, updated_at) FROM stdin;
key	\N	\N	a tab\t, a line\n and a \\.	2026-12-25 19:00:41.133842+00
\.


--
-- Data for Name: memories; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.memories (id, user_name, scope, kind, name, label, version, content, conversation, kept_with, created_at, updated_at) FROM stdin;
a44c35e2-0324-82fe-b8c5-4a4349646781	owner	profile	knowledge	Keys		1	\\x546865207370617265206b657920697320756e6465722074686520676572616e69756d2e	\N	\N	2026-12-25 19:00:37.643404+00	2026-12-25 19:00:37.643404+00
aac1e58d-bf93-8ffb-90f6-8fdaab0cc8e4	owner	profile	conversation	3565fdee-465f-80db-aa85-7734a783de85	Hello	1	\\x	3565fdee-465f-80db-aa85-7734a783de85	3565fdee-465f-80db-aa85-7734a783de85	2026-12-25 19:00:40.626134+00	2026-12-25 19:00:40.65809+00
e53c6b3b-753d-81c4-9e21-bd45c0584614	owner	profile	conversation	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	Grüße, 世界 \\N \t a NUL   and \\.	1	\\x	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	2026-12-25 19:00:40.669547+00	2026-12-25 19:00:40.695361+00
a8a510b7-1fac-8372-81d7-041c343d334f	owner	profile	conversation	01a2ae93-9dd1-7355-be16-3cfaae5467e9	Hi	1	\\x	01a2ae93-9dd1-7355-be16-3cfaae5467e9	01a2ae93-9dd1-7355-be16-3cfaae5467e9	2026-12-25 19:00:40.709073+00	2026-12-25 19:00:40.718173+00
d590335c-afc0-8218-897c-8a721ea29ceb	owner	profile	conversation	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	Something to summarise.	1	\\x	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	2026-12-25 19:00:40.733414+00	2026-12-25 19:00:40.794703+00
\.


--
-- Data for Name: memory_versions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.memory_versions (memory, version, act, author, content, created_at) FROM stdin;
a44c35e2-0324-82fe-b8c5-4a4349646781	1	01a2ae93-968b-747d-8e9f-6bc9725a0055	person	\\x546865207370617265206b657920697320756e6465722074686520676572616e69756d2e	2026-12-25 19:00:37.643404+00
\.


--
-- Data for Name: message_images; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.message_images (conversation, message, images) FROM stdin;
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-95e9-7001-919b-8941b2e754ee	[]
\.


--
-- Data for Name: messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.messages (id, conversation, turn, ordinal, role, text, unread, created_at, remembered) FROM stdin;
78117747-212d-8bf8-9551-2a008e844767	3565fdee-465f-80db-aa85-7734a783de85	01a2ae93-93b9-713e-ba46-613123d3756c	1	user	\\x48656c6c6f	f	2026-12-25 19:00:36.911347+00	t
01a2ae93-93b9-713e-ba46-613123d3756c	3565fdee-465f-80db-aa85-7734a783de85	01a2ae93-93b9-713e-ba46-613123d3756c	2	assistant	\\x48656172643a2048656c6c6f	f	2026-12-25 19:00:37.063418+00	t
01a2ae93-94d0-730c-9e0b-f7b72003bb35	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-94e2-7780-9098-4c6c95db666c	3	user	\\x4772c3bcc39f652c20e4b896e7958c205c4e20092061204e554c200020616e64205c2e	f	2026-12-25 19:00:37.202055+00	t
01a2ae93-94e2-7780-9098-4c6c95db666c	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-94e2-7780-9098-4c6c95db666c	4	assistant	\\x48656172643a204772c3bcc39f652c20e4b896e7958c205c4e20092061204e554c200020616e64205c2e	f	2026-12-25 19:00:37.398336+00	t
01a2ae93-95a5-7563-b21b-49f426c2b8d6	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-95b6-7596-9328-89e62224be1a	5	user	\\x72756e206563686f206b657074203e206e6f74652e7478743b206563686f207772697474656e	f	2026-12-25 19:00:37.418304+00	t
01a2ae93-95b6-7596-9328-89e62224be1a	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-95b6-7596-9328-89e62224be1a	6	assistant	\\x52616e2e207772697474656e0a5b6578697420636f646520305d	f	2026-12-25 19:00:37.59493+00	t
ef532fdb-c708-83b7-bcc8-fc41430073fc	01a2ae93-9dd1-7355-be16-3cfaae5467e9	01a2ae93-9e9b-72d1-9990-c550d53ece26	7	user	\\x4869	f	2026-12-25 19:00:39.683548+00	t
01a2ae93-9e9b-72d1-9990-c550d53ece26	01a2ae93-9dd1-7355-be16-3cfaae5467e9	01a2ae93-9e9b-72d1-9990-c550d53ece26	8	assistant	\\x48656172643a204869	f	2026-12-25 19:00:39.928305+00	t
01a2ae93-9f9b-76cf-be87-0ae456227bcb	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	9	user	\\x536f6d657468696e6720746f2073756d6d61726973652e	f	2026-12-25 19:00:39.963842+00	t
01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	10	assistant	\\x48656172643a20536f6d657468696e6720746f2073756d6d61726973652e	f	2026-12-25 19:00:40.158736+00	t
01a2ae93-a07d-7121-bccc-5377dc11c359	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a089-75db-aeaa-7dbe0db8df45	11	user	\\x416e64206d6f72652e	f	2026-12-25 19:00:40.19669+00	t
01a2ae93-a089-75db-aeaa-7dbe0db8df45	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a089-75db-aeaa-7dbe0db8df45	12	assistant	\\x48656172643a20416e64206d6f72652e	f	2026-12-25 19:00:40.419818+00	t
01a2ae93-a186-7690-be7c-e4cf84abf24d	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a18d-72a7-a2f5-bf548624850d	13	user	\\x2f636f6d70616374	f	2026-12-25 19:00:40.458685+00	t
01a2ae93-a18d-72a7-a2f5-bf548624850d	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a18d-72a7-a2f5-bf548624850d	14	assistant	\\x54686520636f6e766572736174696f6e2077617320636f6d7061637465642e	f	2026-12-25 19:00:40.605098+00	t
\.


--
-- Data for Name: model_requests; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.model_requests (id, created_at, day, user_name, agent, conversation, turn, model, purpose, made_in, epoch, reserved_tokens, reserved_dollars, input_tokens, cached_tokens, output_tokens, dollars, estimated, outcome, ended_at) FROM stdin;
01a2ae93-9418-70f7-a5c0-236ed73d8d6e	2026-12-25 19:00:37.022612+00	2026-12-25	owner	default	3565fdee-465f-80db-aa85-7734a783de85	01a2ae93-93b9-713e-ba46-613123d3756c	scripted	deliberate	3565fdee-465f-80db-aa85-7734a783de85	1	33930	0	100	0	10	\N	f	answered	2026-12-25 19:00:37.056854+00
01a2ae93-9547-703e-8d04-ff8fdda0a92f	2026-12-25 19:00:37.325384+00	2026-12-25	owner	default	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-94e2-7780-9098-4c6c95db666c	scripted	deliberate	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	1	33932	0	100	0	10	\N	f	answered	2026-12-25 19:00:37.388966+00
01a2ae93-95e0-7093-adfe-c59ede11204f	2026-12-25 19:00:37.472963+00	2026-12-25	owner	default	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-95b6-7596-9328-89e62224be1a	scripted	deliberate	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	3	33979	0	100	0	10	\N	f	answered	2026-12-25 19:00:37.482976+00
01a2ae93-960a-71b2-aa5f-1b871f52e263	2026-12-25 19:00:37.524248+00	2026-12-25	owner	default	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	01a2ae93-95b6-7596-9328-89e62224be1a	scripted	deliberate	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	3	34069	0	100	0	10	\N	f	answered	2026-12-25 19:00:37.554355+00
01a2ae93-9f4e-727c-898e-42edc05076fa	2026-12-25 19:00:39.886801+00	2026-12-25	owner	default	01a2ae93-9dd1-7355-be16-3cfaae5467e9	01a2ae93-9e9b-72d1-9990-c550d53ece26	scripted	deliberate	01a2ae93-9dd1-7355-be16-3cfaae5467e9	1	33989	0	100	0	10	\N	f	answered	2026-12-25 19:00:39.916761+00
01a2ae93-a013-7567-bc65-cb6de3b82d69	2026-12-25 19:00:40.091452+00	2026-12-25	owner	default	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	scripted	deliberate	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	1	33996	0	100	0	10	\N	f	answered	2026-12-25 19:00:40.145834+00
01a2ae93-a139-75f8-ad03-5998b3af78c6	2026-12-25 19:00:40.378673+00	2026-12-25	owner	default	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a089-75db-aeaa-7dbe0db8df45	scripted	deliberate	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	3	34029	0	100	0	10	\N	f	answered	2026-12-25 19:00:40.412502+00
01a2ae93-a1c6-777e-8d4e-3b171dd325e7	2026-12-25 19:00:40.519399+00	2026-12-25	owner	default	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	01a2ae93-a18d-72a7-a2f5-bf548624850d	scripted	summary	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	5	32190	0	100	0	10	\N	f	answered	2026-12-25 19:00:40.531527+00
01a2ae93-a2e6-70e0-881b-9cfcac314a64	2026-12-25 19:00:40.807064+00	2026-12-25	owner		00000000-0000-0000-0000-000000000000	00000000-0000-0000-0000-000000000000	tiny	embedding	00000000-0000-0000-0000-000000000000	0	3	0	1	0	0	\N	f	answered	2026-12-25 19:00:40.819375+00
01a2ae93-a2fc-7431-86d8-3f1afeec8767	2026-12-25 19:00:40.829507+00	2026-12-25	owner		00000000-0000-0000-0000-000000000000	00000000-0000-0000-0000-000000000000	tiny	embedding	00000000-0000-0000-0000-000000000000	0	113	0	15	0	0	\N	f	answered	2026-12-25 19:00:40.84505+00
\.


--
-- Data for Name: pairing_codes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pairing_codes (hash, user_name, expires_at, used_by) FROM stdin;
9146948f-ef7c-8461-906c-389210ea06fb	dev	2026-12-25 19:10:38.234264+00	\N
\.


--
-- Data for Name: passage_vectors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.passage_vectors (passage, shelf, signature, embedding) FROM stdin;
1	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.16829646,0.9857364,1.6829646e-21}
2	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.81373346,0.5812382,8.137334e-21}
3	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.503871,0.8637789,5.03871e-21}
4	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.19611613,0.9805807,1.9611612e-21}
5	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.16439898,0.9863939,1.6439899e-21}
6	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.18116243,0.9834532,1.8116243e-21}
7	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.25997347,0.96561575,2.5997348e-21}
8	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.96152395,0.27472115,9.6152395e-21}
9	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.6139406,0.78935224,6.139406e-21}
10	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.2911616,0.95667386,2.911616e-21}
11	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.22722962,0.9738412,2.2722962e-21}
12	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.6139406,0.78935224,6.139406e-21}
13	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.40081882,0.91615736,4.008188e-21}
14	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.6585046,0.7525767,6.5850455e-21}
15	cb863a94-47ac-840c-b903-832b238695d0	2146870216872099843	{0.22026089,0.975441,2.2026087e-21}
\.


--
-- Data for Name: passages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.passages (id, memory, speaker, turn, text, terms, created_at) FROM stdin;
1	a44c35e2-0324-82fe-b8c5-4a4349646781	\N	\N	Keys\nThe spare key is under the geranium.	'_cb863a9447ac840cb903832b238695d0' 'geranium':8 'key':1,4 'spare':3	2026-12-25 19:00:37.643404+00
2	aac1e58d-bf93-8ffb-90f6-8fdaab0cc8e4	user	01a2ae93-93b9-713e-ba46-613123d3756c	Hello	'_cb863a9447ac840cb903832b238695d0' 'hello':1	2026-12-25 19:00:36.911347+00
3	aac1e58d-bf93-8ffb-90f6-8fdaab0cc8e4	assistant	01a2ae93-93b9-713e-ba46-613123d3756c	Heard: Hello	'_cb863a9447ac840cb903832b238695d0' 'heard':1 'hello':2	2026-12-25 19:00:37.063418+00
4	e53c6b3b-753d-81c4-9e21-bd45c0584614	user	01a2ae93-94e2-7780-9098-4c6c95db666c	Grüße, 世界 \\N \t a NUL   and \\.	'_cb863a9447ac840cb903832b238695d0' 'gruße':4 'n':1 'nul':3 '世':6 '世界':5 '界':7	2026-12-25 19:00:37.202055+00
5	e53c6b3b-753d-81c4-9e21-bd45c0584614	assistant	01a2ae93-94e2-7780-9098-4c6c95db666c	Heard: Grüße, 世界 \\N \t a NUL   and \\.	'_cb863a9447ac840cb903832b238695d0' 'gruße':5 'heard':1 'n':2 'nul':4 '世':7 '世界':6 '界':8	2026-12-25 19:00:37.398336+00
6	e53c6b3b-753d-81c4-9e21-bd45c0584614	user	01a2ae93-95b6-7596-9328-89e62224be1a	run echo kept > note.txt; echo written	'_cb863a9447ac840cb903832b238695d0' 'echo':2,6 'kept':3 'note':4 'run':1 'txt':5 'written':7	2026-12-25 19:00:37.418304+00
7	e53c6b3b-753d-81c4-9e21-bd45c0584614	assistant	01a2ae93-95b6-7596-9328-89e62224be1a	Ran. written\n[exit code 0]	'0':5 '_cb863a9447ac840cb903832b238695d0' 'code':4 'exit':3 'ran':1 'written':2	2026-12-25 19:00:37.59493+00
8	a8a510b7-1fac-8372-81d7-041c343d334f	user	01a2ae93-9e9b-72d1-9990-c550d53ece26	Hi	'_cb863a9447ac840cb903832b238695d0' 'hi':1	2026-12-25 19:00:39.683548+00
9	a8a510b7-1fac-8372-81d7-041c343d334f	assistant	01a2ae93-9e9b-72d1-9990-c550d53ece26	Heard: Hi	'_cb863a9447ac840cb903832b238695d0' 'heard':1 'hi':2	2026-12-25 19:00:39.928305+00
10	d590335c-afc0-8218-897c-8a721ea29ceb	user	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	Something to summarise.	'_cb863a9447ac840cb903832b238695d0' 'someth':1 'summaris':3	2026-12-25 19:00:39.963842+00
11	d590335c-afc0-8218-897c-8a721ea29ceb	assistant	01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	Heard: Something to summarise.	'_cb863a9447ac840cb903832b238695d0' 'heard':1 'someth':2 'summaris':4	2026-12-25 19:00:40.158736+00
12	d590335c-afc0-8218-897c-8a721ea29ceb	user	01a2ae93-a089-75db-aeaa-7dbe0db8df45	And more.	'_cb863a9447ac840cb903832b238695d0'	2026-12-25 19:00:40.19669+00
13	d590335c-afc0-8218-897c-8a721ea29ceb	assistant	01a2ae93-a089-75db-aeaa-7dbe0db8df45	Heard: And more.	'_cb863a9447ac840cb903832b238695d0' 'heard':1	2026-12-25 19:00:40.419818+00
14	d590335c-afc0-8218-897c-8a721ea29ceb	command	01a2ae93-a18d-72a7-a2f5-bf548624850d	/compact	'_cb863a9447ac840cb903832b238695d0' 'compact':1	2026-12-25 19:00:40.458685+00
15	d590335c-afc0-8218-897c-8a721ea29ceb	command	01a2ae93-a18d-72a7-a2f5-bf548624850d	The conversation was compacted.	'_cb863a9447ac840cb903832b238695d0' 'compact':4 'convers':2	2026-12-25 19:00:40.605098+00
\.


--
-- Data for Name: recoveries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.recoveries (conversation, at) FROM stdin;
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	2026-12-25 19:00:41.133842+00
\.


--
-- Data for Name: replica_addresses; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.replica_addresses (replica, for_executors, for_peers) FROM stdin;
01a2ae93-90b3-75a8-a57f-a1d3e95d944d	{127.0.0.1:22736,http://127.0.0.1:30104}	{127.0.0.1:22736,http://127.0.0.1:30104}
\.


--
-- Data for Name: replicas; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.replicas (id, seat, version, started_at, heartbeat_at, keys) FROM stdin;
01a2ae93-90b3-75a8-a57f-a1d3e95d944d	vm /tmp/longarm-2QhmAc/coordinator-1 127.0.0.1:30104	0.1.0	2026-12-25 19:00:36.217898+00	2026-12-25 19:00:40.310419+00	{"\\\\xfd11e9c81300b98e"}
\.


--
-- Data for Name: restores; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.restores (backup, taken_at, restored_at) FROM stdin;
99e84619-ea28-490e-8e0c-f50d15d2b63a	2020-01-01 00:00:00+00	2020-01-02 00:00:00+00
\.


--
-- Data for Name: seats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.seats (place, user_name, conversation) FROM stdin;
main	owner	3565fdee-465f-80db-aa85-7734a783de85
\.


--
-- Data for Name: secrets; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.secrets (name, sealed, updated_at) FROM stdin;
DEPLOY_KEY	\\x02fd11e9c81300b98ede170334fe7dd93c32de996a6e330d1ea24e7141799d826931bbb43653e130fb92a8cfdac35c209fde44e0	2026-12-25 19:00:37.623977+00
\.


--
-- Data for Name: sent_file_pieces; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sent_file_pieces (file, start, data) FROM stdin;
b0a8e4f1-6441-8bea-8b66-36610bba074a	0	\\x6b6570740a
\.


--
-- Data for Name: sent_files; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sent_files (id, conversation, name, media_type, caption, size, sha256, created_at, user_name) FROM stdin;
b0a8e4f1-6441-8bea-8b66-36610bba074a	\N	note.txt	text/plain	\N	5	\\x78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b	2026-12-25 19:00:38.868231+00	owner
\.


--
-- Data for Name: skill_files; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skill_files (project, name, path, sha256, executable, content) FROM stdin;
	installed	SKILL.md	e95179d2fc70639cd0077b03c4a71855cec9d192b2d321d46a5ac44704370677	f	\\x2d2d2d0a6e616d653a20696e7374616c6c65640a6465736372697074696f6e3a204120736b696c6c20696e207468652064617461626173652e0a2d2d2d0a446f2e0a
\.


--
-- Data for Name: skill_limits; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skill_limits (conversation, skill, tools, hash) FROM stdin;
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	installed	{run_command}	hash
\.


--
-- Data for Name: skills; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills (project, name, front, origin, digest) FROM stdin;
	installed	{"name":"installed","description":"A skill in the database.","allowed_tools":null,"requires":{"os":[],"programs":[],"any_program":[],"variables":[]},"unlisted":false,"warnings":[]}	added	07a634cab4249f175cffaae93fbac334ff73763c513981f1ed10ce1401888517
\.


--
-- Data for Name: todos; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.todos (added_by, conversation, number, text, done, removed_by, user_name) FROM stdin;
01a2ae93-9b06-758f-b994-9eb35c1a2b4a	\N	1	\\x427579206d696c6b	f	\N	owner
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tokens (id, user_name, label, hash, created_at, expires_at, revoked) FROM stdin;
c4f164c7-a297-86cc-87f2-9bde53a543e0	dev		\\xf8a7bd06758df708beabeda66f9f533a3c7f8d08ff1fdc58ae4b41bafc987ef0	2026-12-25 19:00:37.885754+00	\N	f
\.


--
-- Data for Name: turns; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.turns (id, conversation, ordinal, command, status, cancel_requested, question, error, created_at, ended_at, undone_by, trace, held_since, held_after, released) FROM stdin;
01a2ae93-93b9-713e-ba46-613123d3756c	3565fdee-465f-80db-aa85-7734a783de85	1	f	done	f	\N	\N	2026-12-25 19:00:36.911347+00	2026-12-25 19:00:37.063418+00	\N	\N	\N	\N	f
01a2ae93-94e2-7780-9098-4c6c95db666c	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	2	f	done	f	\N	\N	2026-12-25 19:00:37.202055+00	2026-12-25 19:00:37.398336+00	\N	\N	\N	\N	f
01a2ae93-95b6-7596-9328-89e62224be1a	01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	3	f	done	f	\N	\N	2026-12-25 19:00:37.418304+00	2026-12-25 19:00:37.59493+00	\N	\N	\N	\N	f
01a2ae93-9e9b-72d1-9990-c550d53ece26	01a2ae93-9dd1-7355-be16-3cfaae5467e9	4	f	done	f	\N	\N	2026-12-25 19:00:39.683548+00	2026-12-25 19:00:39.928305+00	\N	\N	\N	\N	f
01a2ae93-9f9d-74c3-9b70-e0eeb185b06c	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	5	f	done	f	\N	\N	2026-12-25 19:00:39.963842+00	2026-12-25 19:00:40.158736+00	\N	\N	\N	\N	f
01a2ae93-a089-75db-aeaa-7dbe0db8df45	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	6	f	done	f	\N	\N	2026-12-25 19:00:40.19669+00	2026-12-25 19:00:40.419818+00	\N	\N	\N	\N	f
01a2ae93-a18d-72a7-a2f5-bf548624850d	01a2ae93-9f8d-7568-87fc-a2ba3bd8cd19	7	t	done	f	\N	\N	2026-12-25 19:00:40.458685+00	2026-12-25 19:00:40.605098+00	\N	\N	\N	\N	f
\.


--
-- Data for Name: users; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.users (name, role, executors, secrets, removed) FROM stdin;
owner	owner	{}	{}	f
dev	member	{}	{}	f
\.


--
-- Data for Name: voices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.voices (user_name, engine, voice) FROM stdin;
owner	piper	en_GB-alba-medium
\.


--
-- Data for Name: workspace_notices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workspace_notices (conversation, target, reason, lost, call, created_at) FROM stdin;
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	pool=gone	It was replaced	t	\N	2026-12-25 19:00:41.133842+00
\.


--
-- Data for Name: workspaces; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workspaces (conversation, executor, targets, private, incarnation, state, worker, last_used, calls) FROM stdin;
01a2ae93-94b7-71c7-8f9f-e94ef6e0d90f	revoked	{pool=old}	f	gone	ready	\N	2026-12-25 19:00:41.133842+00	{}
\.


--
-- Name: automation_runs_ordinal_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.automation_runs_ordinal_seq', 1, true);


--
-- Name: chat_outbox_ordinal_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.chat_outbox_ordinal_seq', 1, true);


--
-- Name: chat_updates_ordinal_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.chat_updates_ordinal_seq', 1, true);


--
-- Name: chat_uploads_ordinal_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.chat_uploads_ordinal_seq', 1, true);


--
-- Name: messages_ordinal_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.messages_ordinal_seq', 14, true);


--
-- Name: passages_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.passages_id_seq', 15, true);


--
-- Name: turns_ordinal_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.turns_ordinal_seq', 7, true);


--
-- Name: acts acts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.acts
    ADD CONSTRAINT acts_pkey PRIMARY KEY (id);


--
-- Name: authority authority_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.authority
    ADD CONSTRAINT authority_pkey PRIMARY KEY (only_row);


--
-- Name: automation_runs automation_runs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.automation_runs
    ADD CONSTRAINT automation_runs_pkey PRIMARY KEY (id);


--
-- Name: automations automations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.automations
    ADD CONSTRAINT automations_pkey PRIMARY KEY (id);


--
-- Name: caller_calls caller_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.caller_calls
    ADD CONSTRAINT caller_calls_pkey PRIMARY KEY (call);


--
-- Name: calls calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (id);


--
-- Name: chat_accounts chat_accounts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_accounts
    ADD CONSTRAINT chat_accounts_pkey PRIMARY KEY (platform, id);


--
-- Name: chat_bots chat_bots_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_bots
    ADD CONSTRAINT chat_bots_pkey PRIMARY KEY (platform);


--
-- Name: chat_feeds chat_feeds_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_feeds
    ADD CONSTRAINT chat_feeds_pkey PRIMARY KEY (conversation);


--
-- Name: chat_lines chat_lines_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_lines
    ADD CONSTRAINT chat_lines_pkey PRIMARY KEY (id);


--
-- Name: chat_origins chat_origins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_origins
    ADD CONSTRAINT chat_origins_pkey PRIMARY KEY (message);


--
-- Name: chat_outbox chat_outbox_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_outbox
    ADD CONSTRAINT chat_outbox_pkey PRIMARY KEY (id);


--
-- Name: chat_updates chat_updates_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_updates
    ADD CONSTRAINT chat_updates_pkey PRIMARY KEY (id);


--
-- Name: chat_uploads chat_uploads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_uploads
    ADD CONSTRAINT chat_uploads_pkey PRIMARY KEY (id);


--
-- Name: chats chats_alias_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chats
    ADD CONSTRAINT chats_alias_key UNIQUE (alias);


--
-- Name: chats chats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chats
    ADD CONSTRAINT chats_pkey PRIMARY KEY (id);


--
-- Name: chats chats_platform_room_topic_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chats
    ADD CONSTRAINT chats_platform_room_topic_key UNIQUE (platform, room, topic);


--
-- Name: checkpoints checkpoints_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (conversation);


--
-- Name: completions completions_parent_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.completions
    ADD CONSTRAINT completions_parent_key UNIQUE (parent);


--
-- Name: completions completions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.completions
    ADD CONSTRAINT completions_pkey PRIMARY KEY (id);


--
-- Name: conversations conversations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (id);


--
-- Name: custom_tools custom_tools_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.custom_tools
    ADD CONSTRAINT custom_tools_pkey PRIMARY KEY (name);


--
-- Name: definitions definitions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.definitions
    ADD CONSTRAINT definitions_pkey PRIMARY KEY (kind, name);


--
-- Name: drains drains_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.drains
    ADD CONSTRAINT drains_pkey PRIMARY KEY (executor);


--
-- Name: episode_claims episode_claims_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.episode_claims
    ADD CONSTRAINT episode_claims_pkey PRIMARY KEY (memory);


--
-- Name: executors executors_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.executors
    ADD CONSTRAINT executors_pkey PRIMARY KEY (name);


--
-- Name: executors executors_public_key_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.executors
    ADD CONSTRAINT executors_public_key_key UNIQUE (public_key);


--
-- Name: executors executors_seat_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.executors
    ADD CONSTRAINT executors_seat_key UNIQUE (seat);


--
-- Name: former_authorities former_authorities_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.former_authorities
    ADD CONSTRAINT former_authorities_pkey PRIMARY KEY (certificate);


--
-- Name: invites invites_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.invites
    ADD CONSTRAINT invites_pkey PRIMARY KEY (id);


--
-- Name: journal journal_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (conversation, seq);


--
-- Name: kept_replies kept_replies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.kept_replies
    ADD CONSTRAINT kept_replies_pkey PRIMARY KEY (key);


--
-- Name: key_check key_check_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.key_check
    ADD CONSTRAINT key_check_pkey PRIMARY KEY (only_row);


--
-- Name: last_restart last_restart_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.last_restart
    ADD CONSTRAINT last_restart_pkey PRIMARY KEY (only_row);


--
-- Name: longarm_migrations longarm_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.longarm_migrations
    ADD CONSTRAINT longarm_migrations_pkey PRIMARY KEY (version);


--
-- Name: mcp_calls mcp_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mcp_calls
    ADD CONSTRAINT mcp_calls_pkey PRIMARY KEY (id);


--
-- Name: mcp_logins mcp_logins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mcp_logins
    ADD CONSTRAINT mcp_logins_pkey PRIMARY KEY (key);


--
-- Name: mcp_questions mcp_questions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mcp_questions
    ADD CONSTRAINT mcp_questions_pkey PRIMARY KEY (call);


--
-- Name: mcp_servers mcp_servers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mcp_servers
    ADD CONSTRAINT mcp_servers_pkey PRIMARY KEY (key);


--
-- Name: memories memories_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (id);


--
-- Name: memory_versions memory_versions_act_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.memory_versions
    ADD CONSTRAINT memory_versions_act_key UNIQUE (act);


--
-- Name: memory_versions memory_versions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.memory_versions
    ADD CONSTRAINT memory_versions_pkey PRIMARY KEY (memory, version);


--
-- Name: message_images message_images_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.message_images
    ADD CONSTRAINT message_images_pkey PRIMARY KEY (conversation, message);


--
-- Name: messages messages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);


--
-- Name: model_requests model_requests_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.model_requests
    ADD CONSTRAINT model_requests_pkey PRIMARY KEY (id);


--
-- Name: pairing_codes pairing_codes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pairing_codes
    ADD CONSTRAINT pairing_codes_pkey PRIMARY KEY (hash);


--
-- Name: passage_vectors passage_vectors_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passage_vectors
    ADD CONSTRAINT passage_vectors_pkey PRIMARY KEY (passage);


--
-- Name: passages passages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (id);


--
-- Name: replica_addresses replica_addresses_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.replica_addresses
    ADD CONSTRAINT replica_addresses_pkey PRIMARY KEY (replica);


--
-- Name: replicas replicas_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);


--
-- Name: seats seats_conversation_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.seats
    ADD CONSTRAINT seats_conversation_key UNIQUE (conversation);


--
-- Name: seats seats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.seats
    ADD CONSTRAINT seats_pkey PRIMARY KEY (place, user_name);


--
-- Name: secrets secrets_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (name);


--
-- Name: sent_file_pieces sent_file_pieces_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sent_file_pieces
    ADD CONSTRAINT sent_file_pieces_pkey PRIMARY KEY (file, start);


--
-- Name: sent_files sent_files_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sent_files
    ADD CONSTRAINT sent_files_pkey PRIMARY KEY (id);


--
-- Name: skill_files skill_files_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skill_files
    ADD CONSTRAINT skill_files_pkey PRIMARY KEY (project, name, path);


--
-- Name: skill_limits skill_limits_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skill_limits
    ADD CONSTRAINT skill_limits_pkey PRIMARY KEY (conversation, skill, hash);


--
-- Name: skills skills_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills
    ADD CONSTRAINT skills_pkey PRIMARY KEY (project, name);


--
-- Name: todos todos_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.todos
    ADD CONSTRAINT todos_pkey PRIMARY KEY (added_by);


--
-- Name: tokens tokens_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


--
-- Name: turns turns_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (id);


--
-- Name: users users_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (name);


--
-- Name: voices voices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.voices
    ADD CONSTRAINT voices_pkey PRIMARY KEY (user_name, engine);


--
-- Name: workspace_notices workspace_notices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workspace_notices
    ADD CONSTRAINT workspace_notices_pkey PRIMARY KEY (conversation, target);


--
-- Name: workspaces workspaces_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (conversation, executor);


--
-- Name: acts_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX acts_in_order ON public.acts USING btree (created_at, id);


--
-- Name: automation_runs_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX automation_runs_in_order ON public.automation_runs USING btree (automation, ordinal);


--
-- Name: automation_runs_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX automation_runs_open ON public.automation_runs USING btree (automation, ordinal) WHERE (check_at IS NOT NULL);


--
-- Name: automations_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX automations_due ON public.automations USING btree (next_at) WHERE (state = 'active'::text);


--
-- Name: automations_of_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX automations_of_owner ON public.automations USING btree (owner, state);


--
-- Name: caller_calls_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX caller_calls_open ON public.caller_calls USING btree (expires_at) WHERE (result IS NULL);


--
-- Name: calls_asking; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_asking ON public.calls USING btree (created_at) WHERE ((question IS NOT NULL) AND (decision IS NULL) AND (result IS NULL));


--
-- Name: calls_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_by_age ON public.calls USING btree (created_at) WHERE (conversation IS NULL);


--
-- Name: calls_by_approval; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_by_approval ON public.calls USING btree (approval) WHERE (approval IS NOT NULL);


--
-- Name: calls_by_rule_approval; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_by_rule_approval ON public.calls USING btree (rule_approval) WHERE (rule_approval IS NOT NULL);


--
-- Name: calls_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_due ON public.calls USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: calls_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_in_order ON public.calls USING btree (created_at, id);


--
-- Name: calls_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_of_conversation ON public.calls USING btree (conversation, turn) WHERE (conversation IS NOT NULL);


--
-- Name: calls_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_waiting ON public.calls USING btree (waiting_for) WHERE (waiting_for IS NOT NULL);


--
-- Name: chat_lines_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chat_lines_in_order ON public.chat_lines USING btree (chat, said_at);


--
-- Name: chat_origins_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chat_origins_of_conversation ON public.chat_origins USING btree (conversation);


--
-- Name: chat_outbox_by_run; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chat_outbox_by_run ON public.chat_outbox USING btree (run) WHERE (run IS NOT NULL);


--
-- Name: chat_outbox_by_subject; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chat_outbox_by_subject ON public.chat_outbox USING btree (subject) WHERE (subject IS NOT NULL);


--
-- Name: chat_outbox_pending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chat_outbox_pending ON public.chat_outbox USING btree (platform, room, ordinal) WHERE (state = 'pending'::text);


--
-- Name: chat_updates_pending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chat_updates_pending ON public.chat_updates USING btree (platform, lane, ordinal) WHERE (body IS NOT NULL);


--
-- Name: completions_by_ending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX completions_by_ending ON public.completions USING btree (ending, created_at);


--
-- Name: completions_by_request; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX completions_by_request ON public.completions USING btree (request, created_at);


--
-- Name: completions_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX completions_of_conversation ON public.completions USING btree (conversation);


--
-- Name: conversations_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX conversations_due ON public.conversations USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: conversations_of_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX conversations_of_call ON public.conversations USING btree (parent_call) WHERE (parent_call IS NOT NULL);


--
-- Name: conversations_of_parent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX conversations_of_parent ON public.conversations USING btree (parent) WHERE (parent IS NOT NULL);


--
-- Name: conversations_of_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX conversations_of_user ON public.conversations USING btree (user_name) WHERE (parent_call IS NULL);


--
-- Name: episode_claims_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX episode_claims_due ON public.episode_claims USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: episode_claims_held; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX episode_claims_held ON public.episode_claims USING btree (conversation) WHERE (owner IS NOT NULL);


--
-- Name: mcp_calls_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX mcp_calls_by_expiry ON public.mcp_calls USING btree (expires_at);


--
-- Name: mcp_calls_by_request; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX mcp_calls_by_request ON public.mcp_calls USING btree (request);


--
-- Name: mcp_calls_by_rpc; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX mcp_calls_by_rpc ON public.mcp_calls USING btree (rpc) WHERE (NOT settled);


--
-- Name: mcp_calls_by_work; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX mcp_calls_by_work ON public.mcp_calls USING btree (work) WHERE (NOT settled);


--
-- Name: mcp_calls_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX mcp_calls_open ON public.mcp_calls USING btree (fingerprint) WHERE (NOT settled);


--
-- Name: memories_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX memories_by_name ON public.memories USING btree (user_name, scope, kind, name);


--
-- Name: memories_citing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX memories_citing ON public.memories USING btree (conversation) WHERE (conversation IS NOT NULL);


--
-- Name: memories_kept_with; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX memories_kept_with ON public.memories USING btree (kept_with) WHERE (kept_with IS NOT NULL);


--
-- Name: messages_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX messages_in_order ON public.messages USING btree (conversation, ordinal);


--
-- Name: messages_to_remember; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX messages_to_remember ON public.messages USING btree (ordinal) WHERE (NOT remembered);


--
-- Name: messages_unread; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX messages_unread ON public.messages USING btree (conversation, ordinal) WHERE unread;


--
-- Name: model_requests_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX model_requests_by_age ON public.model_requests USING btree (created_at);


--
-- Name: model_requests_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX model_requests_of_conversation ON public.model_requests USING btree (conversation, turn);


--
-- Name: model_requests_of_day; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX model_requests_of_day ON public.model_requests USING btree (day, user_name);


--
-- Name: passage_vectors_by_signature; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX passage_vectors_by_signature ON public.passage_vectors USING btree (signature);


--
-- Name: passage_vectors_of_shelf; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX passage_vectors_of_shelf ON public.passage_vectors USING btree (shelf, signature, passage);


--
-- Name: passages_by_term; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX passages_by_term ON public.passages USING gin (terms) WITH (fastupdate=off);


--
-- Name: passages_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX passages_in_order ON public.passages USING btree (memory, id);


--
-- Name: recoveries_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX recoveries_of_conversation ON public.recoveries USING btree (conversation, at);


--
-- Name: sent_files_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sent_files_by_age ON public.sent_files USING btree (created_at);


--
-- Name: sent_files_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sent_files_of_conversation ON public.sent_files USING btree (conversation, created_at);


--
-- Name: skill_files_by_content; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skill_files_by_content ON public.skill_files USING btree (sha256);


--
-- Name: todos_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX todos_in_order ON public.todos USING btree (conversation, number);


--
-- Name: tokens_of_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tokens_of_user ON public.tokens USING btree (user_name);


--
-- Name: turns_held; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX turns_held ON public.turns USING btree (ordinal) WHERE (held_since IS NOT NULL);


--
-- Name: turns_of_conversation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX turns_of_conversation ON public.turns USING btree (conversation, ended_at);


--
-- Name: workspaces_by_executor; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX workspaces_by_executor ON public.workspaces USING btree (executor);


--
-- Name: workspaces_in_transit; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX workspaces_in_transit ON public.workspaces USING btree (state) WHERE (state <> 'ready'::text);


--
-- Name: authority current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed_key ON public.authority FOR EACH ROW WHEN (public.is_under_former_key(new.sealed_key)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: automations current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF webhook ON public.automations FOR EACH ROW WHEN (public.is_under_former_key(new.webhook)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: custom_tools current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON public.custom_tools FOR EACH ROW WHEN (public.is_under_former_key(new.sealed)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: former_authorities current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed_key ON public.former_authorities FOR EACH ROW WHEN (public.is_under_former_key(new.sealed_key)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: kept_replies current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON public.kept_replies FOR EACH ROW WHEN (public.is_under_former_key(new.sealed)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: mcp_logins current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON public.mcp_logins FOR EACH ROW WHEN (public.is_under_former_key(new.sealed)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: secrets current_key; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON public.secrets FOR EACH ROW WHEN (public.is_under_former_key(new.sealed)) EXECUTE FUNCTION public.refuse_former_key();


--
-- Name: automation_runs automation_runs_automation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.automation_runs
    ADD CONSTRAINT automation_runs_automation_fkey FOREIGN KEY (automation) REFERENCES public.automations(id) ON DELETE CASCADE;


--
-- Name: caller_calls caller_calls_call_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.caller_calls
    ADD CONSTRAINT caller_calls_call_fkey FOREIGN KEY (call) REFERENCES public.calls(id) ON DELETE CASCADE;


--
-- Name: calls calls_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.calls
    ADD CONSTRAINT calls_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: chat_accounts chat_accounts_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_accounts
    ADD CONSTRAINT chat_accounts_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- Name: chat_feeds chat_feeds_chat_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_feeds
    ADD CONSTRAINT chat_feeds_chat_fkey FOREIGN KEY (chat) REFERENCES public.chats(id) ON DELETE CASCADE;


--
-- Name: chat_feeds chat_feeds_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_feeds
    ADD CONSTRAINT chat_feeds_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: chat_lines chat_lines_chat_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_lines
    ADD CONSTRAINT chat_lines_chat_fkey FOREIGN KEY (chat) REFERENCES public.chats(id) ON DELETE CASCADE;


--
-- Name: chat_origins chat_origins_chat_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_origins
    ADD CONSTRAINT chat_origins_chat_fkey FOREIGN KEY (chat) REFERENCES public.chats(id) ON DELETE CASCADE;


--
-- Name: chat_origins chat_origins_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_origins
    ADD CONSTRAINT chat_origins_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: chat_uploads chat_uploads_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chat_uploads
    ADD CONSTRAINT chat_uploads_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: checkpoints checkpoints_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: completions completions_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.completions
    ADD CONSTRAINT completions_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: conversations conversations_parent_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_parent_fkey FOREIGN KEY (parent) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: drains drains_executor_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.drains
    ADD CONSTRAINT drains_executor_fkey FOREIGN KEY (executor) REFERENCES public.executors(name) ON DELETE CASCADE;


--
-- Name: episode_claims episode_claims_memory_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.episode_claims
    ADD CONSTRAINT episode_claims_memory_fkey FOREIGN KEY (memory) REFERENCES public.memories(id) ON DELETE CASCADE;


--
-- Name: journal journal_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: mcp_questions mcp_questions_call_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mcp_questions
    ADD CONSTRAINT mcp_questions_call_fkey FOREIGN KEY (call) REFERENCES public.calls(id) ON DELETE CASCADE;


--
-- Name: memories memories_kept_with_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_kept_with_fkey FOREIGN KEY (kept_with) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: memory_versions memory_versions_memory_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.memory_versions
    ADD CONSTRAINT memory_versions_memory_fkey FOREIGN KEY (memory) REFERENCES public.memories(id) ON DELETE CASCADE;


--
-- Name: message_images message_images_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.message_images
    ADD CONSTRAINT message_images_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: messages messages_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.messages
    ADD CONSTRAINT messages_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: pairing_codes pairing_codes_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pairing_codes
    ADD CONSTRAINT pairing_codes_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- Name: passage_vectors passage_vectors_passage_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passage_vectors
    ADD CONSTRAINT passage_vectors_passage_fkey FOREIGN KEY (passage) REFERENCES public.passages(id) ON DELETE CASCADE;


--
-- Name: passages passages_memory_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_memory_fkey FOREIGN KEY (memory) REFERENCES public.memories(id) ON DELETE CASCADE;


--
-- Name: recoveries recoveries_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.recoveries
    ADD CONSTRAINT recoveries_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: seats seats_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.seats
    ADD CONSTRAINT seats_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: sent_file_pieces sent_file_pieces_file_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sent_file_pieces
    ADD CONSTRAINT sent_file_pieces_file_fkey FOREIGN KEY (file) REFERENCES public.sent_files(id) ON DELETE CASCADE;


--
-- Name: sent_files sent_files_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sent_files
    ADD CONSTRAINT sent_files_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: skill_files skill_files_project_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skill_files
    ADD CONSTRAINT skill_files_project_name_fkey FOREIGN KEY (project, name) REFERENCES public.skills(project, name) ON DELETE CASCADE;


--
-- Name: skill_limits skill_limits_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skill_limits
    ADD CONSTRAINT skill_limits_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: todos todos_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.todos
    ADD CONSTRAINT todos_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: tokens tokens_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- Name: turns turns_conversation_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: voices voices_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.voices
    ADD CONSTRAINT voices_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- PostgreSQL database dump complete
--


