//! Outbound HTTP: one client set-up and one retry rule.
