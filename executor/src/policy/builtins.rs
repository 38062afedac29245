//! Follows the builtins that change the folder or set variables.

use super::judge::Judge;
use super::options::Options;
use super::words::{Known, Value};

impl Judge<'_> {
    pub fn follow_builtin(&mut self, name: &str, arguments: &[Value]) {
        match name {
            "cd" | "pushd" => match Options::read(arguments, "", &[]).operands.first() {
                Some(folder) => self.change_directory(folder),
                None => self.change_directory(&self.variable("HOME")),
            },
            "popd" => {
                self.change_directory(&Value::exactly("-"));
                self.shell.previous_directory = None;
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(name, arguments),
            "read" => {
                let options = Options::read(arguments, "adinNptu", &[]);
                options
                    .operands
                    .iter()
                    .chain(options.value(&["a"]))
                    .for_each(|name| self.assign_unknown(name));
            }
            "mapfile" | "readarray" => {
                let options = Options::read(arguments, "CcdnOsu", &[]);
                options.value(&["C"]).into_iter().for_each(|callback| self.script_in(callback));
                options.operands.iter().for_each(|name| self.assign_unknown(name));
            }
            "printf" | "wait" => {
                let options = Options::read(arguments, "vp", &[]);
                options.value(&["v", "p"]).into_iter().for_each(|name| self.assign_unknown(name));
            }
            "getopts" => arguments.get(1).into_iter().for_each(|name| self.assign_unknown(name)),
            "unset" => {
                for name in Options::read(arguments, "", &[]).operands {
                    self.functions.remove(&name.text);
                    // With no PATH, bash looks for programs in the current folder.
                    if name.text == "PATH" || name.known != Known::Exactly {
                        self.assign_unknown(name);
                    }
                }
            }
            "let" => arguments.iter().for_each(|sum| self.arithmetic(&sum.text)),
            "test" | "[" => arguments.iter().for_each(|argument| self.subscripts(&argument.text)),
            "jobs" if arguments.first().is_some_and(|option| option.text == "-x") => {
                self.run(&arguments[1..])
            }
            _ => {}
        }
    }

    fn declare(&mut self, builtin: &str, arguments: &[Value]) {
        let options = Options::read(arguments, "", &[]);
        if builtin != "export" && options.has(&["n"]) {
            self.findings.ask("it makes one variable stand for another");
        }
        for argument in options.operands {
            // `export NAME` changes no value.
            if argument.exact().is_none_or(|text| text.contains(['=', '['])) {
                self.assign_argument(argument);
            }
            // An array in quotes is expanded again.
            if options.has(&["a", "A"]) && argument.text.contains("=(") {
                self.deeper(|judge| drop(judge.document(&argument.text)));
            }
        }
    }
}
