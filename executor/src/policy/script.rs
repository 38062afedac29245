//! Walks a parsed script, so that every command, word and redirection in it is judged.

use brush_parser::ast::{
    AndOr, Assignment, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, CompoundListItem, ExtendedTestExpr, FunctionDefinition, Pipeline, Program,
    RedirectList, SeparatorOperator, SimpleCommand,
};

use super::judge::Judge;
use super::words::Value;

impl Judge<'_> {
    pub fn program(&mut self, program: &Program, source: &str) {
        self.items(program.complete_commands.iter().flat_map(|list| &list.0), source);
    }

    pub fn list(&mut self, list: &CompoundList, source: &str) {
        self.items(list.0.iter(), source);
    }

    fn items<'i>(&mut self, items: impl Iterator<Item = &'i CompoundListItem>, source: &str) {
        let outer_functions = self.functions.clone();
        for item in items {
            self.item(item, source);
            // Only a definition that is sure to take effect stops a name from meaning a program.
            if let ([Command::Function(function)], SeparatorOperator::Sequence) =
                (&item.0.first.seq[..], &item.1)
                && item.0.additional.is_empty()
                && self.functions.len() < 256
            {
                self.functions.insert(function.fname.value.clone());
            }
        }
        self.functions.retain(|name| outer_functions.contains(name));
    }

    fn item(&mut self, CompoundListItem(chain, separator): &CompoundListItem, source: &str) {
        let walk = |judge: &mut Self| {
            judge.pipeline(&chain.first, source);
            for AndOr::And(pipeline) | AndOr::Or(pipeline) in &chain.additional {
                judge.pipeline(pipeline, source);
            }
        };
        match separator {
            SeparatorOperator::Async => self.subshell(walk),
            SeparatorOperator::Sequence => walk(self),
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, source: &str) {
        match &pipeline.seq[..] {
            [only] => self.command(only, source),
            stages => stages.iter().for_each(|stage| self.subshell(|judge| judge.command(stage, source))),
        }
    }

    fn command(&mut self, command: &Command, source: &str) {
        match command {
            Command::Simple(simple) => self.simple(simple, source),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref(), source);
                self.deeper(|judge| judge.compound(compound, source));
            }
            Command::Function(function) => self.function(function, source),
            Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref(), source);
                self.run(&[Value::exactly("[[")]);
                self.test(&test.expr);
            }
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>, source: &str) {
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, source);
        }
    }

    fn function(&mut self, function: &FunctionDefinition, source: &str) {
        let outer = self.defining.replace(function.fname.value.clone());
        self.redirects(function.body.1.as_ref(), source);
        let directory = self.shell.directory.clone();
        self.deeper(|judge| judge.compound(&function.body.0, source));
        // If it changes folder, there is no telling when.
        if self.shell.directory != directory {
            self.shell.directory = None;
        }
        self.defining = outer;
    }

    fn compound(&mut self, compound: &CompoundCommand, source: &str) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, source),
            CompoundCommand::Subshell(inner) => self.subshell(|judge| judge.list(&inner.list, source)),
            CompoundCommand::Coprocess(inner) => self.subshell(|judge| judge.command(&inner.body, source)),
            CompoundCommand::Arithmetic(sum) => {
                // The grammar takes `( (ls) )` for a sum, but to bash it is two subshells.
                let (start, end) = (sum.loc.start.index, sum.loc.end.index);
                let text: String = source.chars().skip(start).take(end.saturating_sub(start)).collect();
                match text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) {
                    Some(inner) if inner.starts_with('(') && inner.ends_with(')') => {
                        self.arithmetic(&sum.expr.value)
                    }
                    Some(inner) => self.subshell(|judge| judge.script(inner)),
                    None => self.unreadable(&sum.expr.value, "its parentheses are ambiguous"),
                }
            }
            CompoundCommand::ArithmeticForClause(each) => {
                for sum in [&each.initializer, &each.condition, &each.updater].into_iter().flatten() {
                    self.arithmetic(&sum.value);
                }
                self.list(&each.body.list, source);
            }
            CompoundCommand::ForClause(each) => {
                let values = match &each.values {
                    Some(words) => words.iter().flat_map(|word| self.words(&word.value)).collect(),
                    None => vec![Value::UNKNOWN],
                };
                for value in values {
                    self.assign(&each.variable_name, value);
                }
                self.list(&each.body.list, source);
            }
            CompoundCommand::CaseClause(case) => {
                self.word(&case.value.value);
                for arm in &case.cases {
                    arm.patterns.iter().for_each(|pattern| drop(self.word(&pattern.value)));
                    arm.cmd.iter().for_each(|list| self.list(list, source));
                }
            }
            CompoundCommand::IfClause(choice) => {
                let others =
                    choice.elses.iter().flatten().flat_map(|arm| arm.condition.iter().chain([&arm.body]));
                for list in [&choice.condition, &choice.then].into_iter().chain(others) {
                    self.list(list, source);
                }
            }
            CompoundCommand::WhileClause(repeat) | CompoundCommand::UntilClause(repeat) => {
                self.list(&repeat.0, source);
                self.list(&repeat.1.list, source);
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        let (mut pending, mut words) = (vec![test], Vec::new());
        while let Some(test) = pending.pop() {
            match test {
                ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                    pending.extend([&**left, right]);
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => pending.push(inner),
                ExtendedTestExpr::UnaryTest(_, word) => words.push(word),
                ExtendedTestExpr::BinaryTest(_, left, right) => words.extend([left, right]),
            }
        }
        for word in words {
            let value = self.word(&word.value);
            self.subscripts(&value.text);
        }
    }

    fn simple(&mut self, command: &SimpleCommand, source: &str) {
        let (mut words, mut input) = (Vec::new(), None);
        let mut take = |judge: &mut Self, item: &Item, words: &mut Vec<Value>| match item {
            Item::IoRedirect(redirect) => input = judge.redirect(redirect, source).or(input.take()),
            Item::ProcessSubstitution(_, inner) => {
                judge.subshell(|judge| judge.list(&inner.list, source));
                words.push(Value::roughly("/dev/fd/63"));
            }
            Item::AssignmentWord(assignment, _) if words.is_empty() => judge.assignment(assignment),
            Item::Word(word) | Item::AssignmentWord(_, word) => words.extend(judge.words(&word.value)),
        };
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            take(self, item, &mut words);
        }
        words.extend(command.word_or_name.iter().flat_map(|name| self.words(&name.value)));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            take(self, item, &mut words);
        }
        self.call(&words, input.as_ref());
    }

    fn assignment(&mut self, assignment: &Assignment) {
        let mut value = Value::UNKNOWN;
        match &assignment.value {
            AssignmentValue::Scalar(word) => value = self.word(&word.value),
            AssignmentValue::Array(items) => {
                for word in items.iter().flat_map(|(key, item)| key.iter().chain([item])) {
                    let item = self.word(&word.value);
                    self.subscripts(&item.text);
                }
            }
        }
        if assignment.append {
            self.subscripts(&std::mem::replace(&mut value, Value::UNKNOWN).text);
        }
        match &assignment.name {
            AssignmentName::VariableName(name) => self.assign(name, value),
            AssignmentName::ArrayElementName(name, index) => {
                self.arithmetic(index);
                self.assign(name, value);
            }
        }
    }
}
