//! The names that a custom tool cannot have. The registry that knows them exists only in a running coordinator,
//! so a system test holds this list to it.

const BUILT_IN: &str = "\
    append_file apply_patch ask_clarification ask_user bash browser_click browser_navigate \
    browser_screenshot browser_type cancel_reminder cancel_schedule check_file_modified check_process \
    clawhub_install code_task_session compact_context consult_agent create_automation create_schedule \
    delegate_task delete_automation describe_tool desktop_session_click desktop_session_keypress \
    desktop_session_open_url desktop_session_status desktop_session_stop desktop_session_type \
    desktop_session_view edit_automation end_turn end_wake_session execute_javascript execute_python \
    fetch_url generate_image get_current_time get_ha_state get_news get_system_info get_tts_voice \
    get_weather get_youtube_transcript git_commit git_diff git_log git_status image_search index_text \
    kill_process list_automations list_directory list_executors list_known_chats list_known_contacts \
    list_reminders list_schedules list_tts_voices load_skill ls observe post_mastodon_status \
    post_zweet_status present_files read_file read_journal read_mastodon_timeline read_pdf read_reddit \
    read_reddit_post read_result read_wikipedia run_automation_now run_background run_command \
    run_skill_script run_task say search_collection search_files search_past_conversations search_tools \
    search_web search_youtube self_restart self_status send_dm send_file send_message send_message_to \
    set_ha_state set_reminder set_tts_voice shell_exec speak state_delete state_get state_list state_set \
    str_replace switch_activity switch_agent tail_file task think todo_add todo_complete todo_list \
    todo_remove toggle_automation transfer_file update_knowledge update_memory update_working_memory \
    use_tool view_image wait web_fetch web_search workspace_delete workspace_list workspace_move \
    workspace_read workspace_write write_file write_journal write_process";

/// Whether a built-in tool has this name or alias.
pub(super) fn is_built_in(name: &str) -> bool {
    BUILT_IN.split_whitespace().any(|known| known == name)
}
