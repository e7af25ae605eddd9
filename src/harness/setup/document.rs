//! A JSON or TOML settings file, edited in place so that its comments and layout stay.

use std::fmt;
use std::path::Path;

use anyhow::{Context, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Values are addressed by their keys, with an array's index written as a number.
pub struct Document {
    tree: Tree,
    has_byte_order_mark: bool,
    has_crlf: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    /// The extension of `path` gives the format.
    pub fn parse(path: &Path, text: &str) -> anyhow::Result<Self> {
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let tree = if path.extension().is_some_and(|extension| extension == "toml") {
            Tree::Toml(body.parse()?)
        } else {
            let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
            let root = CstRootNode::parse(body, &options)?;
            ensure!(root.object_value_or_create().is_some(), "it is not a JSON object");
            Tree::Json(root)
        };
        Ok(Self { tree, has_byte_order_mark: body != text, has_crlf: body.contains("\r\n") })
    }

    pub fn value(&self) -> Value {
        let value = match &self.tree {
            Tree::Json(root) => root.to_serde_value(),
            Tree::Toml(document) => toml::from_str(&document.to_string()).ok(),
        };
        value.unwrap_or_default()
    }

    pub fn set(&mut self, keys: &[&str], value: &Value) -> anyhow::Result<()> {
        let (key, parents) = keys.split_last().context("no key was given")?;
        match &mut self.tree {
            Tree::Json(root) => {
                let parent = json_object(root, parents)?;
                match parent.get(key) {
                    Some(property) => property.set_value(to_json(value)),
                    None => drop(parent.append(key, to_json(value))),
                }
            }
            Tree::Toml(document) => {
                let (parent, mut value) = (toml_table(document, parents)?, to_toml(value));
                match parent.get_mut(key).and_then(Item::as_value_mut) {
                    Some(old) => {
                        *value.decor_mut() = old.decor().clone();
                        *old = value;
                    }
                    None => drop(parent.insert(key, value.into())),
                }
            }
        }
        Ok(())
    }

    /// Appends an object to an array, which is made if it is missing.
    pub fn push(&mut self, keys: &[&str], object: &Value) -> anyhow::Result<()> {
        let (key, parents) = keys.split_last().context("no key was given")?;
        let not_a_list = || format!("`{}` is not a list", keys.join("."));
        match &mut self.tree {
            Tree::Json(root) => {
                let array = json_object(root, parents)?.array_value_or_create(key);
                array.with_context(not_a_list)?.append(to_json(object));
            }
            Tree::Toml(document) => {
                let parent = toml_table(document, parents)?;
                if !parent.contains_key(key) {
                    parent.insert(key, ArrayOfTables::new().into());
                }
                match (parent.get_mut(key), to_toml(object)) {
                    (Some(Item::ArrayOfTables(tables)), toml_edit::Value::InlineTable(table)) => {
                        tables.push(table.into_table());
                    }
                    (array, value) => {
                        array.and_then(Item::as_array_mut).with_context(not_a_list)?.push(value);
                    }
                }
            }
        }
        Ok(())
    }

    /// Removes a value, and the containers that this leaves empty unless `original` has them.
    pub fn remove_with_empty_parents(&mut self, mut keys: &[&str], original: &Value) {
        while self.remove(keys).is_some()
            && let [parent @ .., _] = keys
            && at(original, parent).is_null()
            && is_empty(at(&self.value(), parent))
        {
            keys = parent;
        }
    }

    /// `None` where there was no such value.
    fn remove(&mut self, keys: &[&str]) -> Option<()> {
        let (key, parents) = keys.split_last()?;
        match &mut self.tree {
            Tree::Json(root) => {
                let parent = parents.iter().try_fold(root.value()?, |node, key| {
                    let member = json_member(&node, key)?;
                    member.as_object_prop().map_or(Some(member), |property| property.value())
                })?;
                json_member(&parent, key)?.remove();
            }
            Tree::Toml(document) => {
                let parent =
                    parents.iter().try_fold(document.as_item_mut(), |item, key| {
                        match item.is_table_like() {
                            true => item.as_table_like_mut()?.get_mut(key),
                            false => item.get_mut(key.parse::<usize>().ok()?),
                        }
                    })?;
                let index = key.parse().ok().filter(|&index: &usize| parent.get(index).is_some());
                match parent {
                    Item::ArrayOfTables(tables) => drop(tables.remove(index?)),
                    Item::Value(toml_edit::Value::Array(array)) => drop(array.remove(index?)),
                    table => drop(table.as_table_like_mut()?.remove(key)?),
                }
            }
        }
        Some(())
    }
}

impl fmt::Display for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(document) => document.to_string(),
        };
        if self.has_crlf {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        write!(formatter, "{}{text}", if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" })
    }
}

/// The value at `keys`, or null.
pub fn at<'a>(value: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(value, |value, key| match key.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[key],
    })
}

/// An empty TOML table that has no header of its own reads as null.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}

fn json_object(root: &CstRootNode, keys: &[&str]) -> anyhow::Result<CstObject> {
    keys.iter().try_fold(root.object_value_or_set(), |object, key| {
        object.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))
    })
}

/// An object's property or an array's element.
fn json_member(node: &CstNode, key: &str) -> Option<CstNode> {
    match node.as_object() {
        Some(object) => object.get(key).map(Into::into),
        None => node.as_array()?.elements().into_iter().nth(key.parse().ok()?),
    }
}

fn toml_table<'a>(root: &'a mut Table, keys: &[&str]) -> anyhow::Result<&'a mut dyn TableLike> {
    keys.iter().try_fold(root as &mut dyn TableLike, |parent, key| {
        if !parent.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            parent.insert(key, table.into());
        }
        let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
        table.with_context(|| format!("`{key}` is not a table"))
    })
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), to_json(value))).collect(),
        ),
    }
}

/// Sluice writes no null and no fraction.
fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.as_str(), to_toml(value))).collect()
        }
        Value::String(_) | Value::Null => value.as_str().unwrap_or_default().into(),
    }
}
