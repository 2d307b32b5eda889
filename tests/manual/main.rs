//! The manual says what the code does. Its Rust blocks run as doctests of `lastword`.

use std::{fs, path::PathBuf};

use lastword_tests::{Program, build, workspace};

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain([workspace().join("README.md")]).collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(workspace().join(path)).unwrap()
}

/// Each fenced block in `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// What `[VARIABLE=value] cargo run -q --example NAME [arguments]` prints on stderr.
fn output_of(command: &str) -> Option<String> {
    let (variables, example) = command.split_once("cargo run -q --example ")?;
    let (name, arguments) = example.split_once(' ').unwrap_or((example, ""));
    let program = Program::new(build(&format!("--example {name}")), arguments);
    let variables = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    let run = variables.fold(program, |program, (name, value)| program.env(name, value)).run();
    Some(run.stderr.replace(workspace().to_str().unwrap(), "."))
}

/// `output` without the values that differ from run to run.
fn steady(output: &str) -> String {
    let varies = |piece: &&str| {
        ["\"id\":", "\"time\":", "\"pid\":", "\"host\":"].iter().any(|key| piece.starts_with(key))
    };
    output.split(',').filter(|piece| !varies(piece)).collect()
}

#[test]
fn the_readmes_program_is_the_hello_example() {
    assert_eq!(blocks(&read("README.md"), "rust"), [read("examples/hello.rs")]);
}

#[test]
fn every_page_is_listed_and_its_code_is_compiled() {
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        let path = page.strip_prefix(workspace()).unwrap().to_str().unwrap();
        assert!(read("README.md").contains(path), "{path}");
        let is_its_module = |word| page.file_stem().unwrap() == word;
        assert!(read("src/manual.rs").split_whitespace().any(is_its_module), "{path}");
    }
}

#[test]
fn every_link_to_a_file_leads_to_one() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let exists = page.parent().unwrap().join(link).exists();
            assert!(exists || link.contains("://"), "{page:?} links to {link}");
        }
    }
}

/// `LASTWORD_BLESS=1` rewrites those that are not.
#[test]
fn every_shown_output_is_the_real_one() {
    let mut checked = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for block in blocks(&text, "console") {
            let (command, shown) = block.split_once('\n').unwrap();
            let real = output_of(command).unwrap_or_else(|| panic!("cannot run `{command}`"));
            if steady(shown) != steady(&real) {
                assert!(
                    std::env::var_os("LASTWORD_BLESS").is_some(),
                    "{page:?}, `{command}`:\n{real}"
                );
                let current = fs::read_to_string(&page).unwrap();
                fs::write(&page, current.replace(block, &format!("{command}\n{real}"))).unwrap();
            }
            checked += 1;
        }
    }
    assert!(checked >= 4);
}
