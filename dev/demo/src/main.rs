//! Runs the module that its argument names on the AdmissionReviews in examples/, and prints the answers.

use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wasmi::{Caller, CompilationMode, Config, Engine, Error, Extern, Linker, Memory, Module, Store};

const EXAMPLES: [(&str, &str); 5] = [
    ("remove-stored-version", "An upgrade drops v1alpha1, in which objects may still be stored"),
    ("default-without-pruning", "An upgrade adds a default to a CRD from the v1beta1 days"),
    ("remove-field", "An upgrade drops a field"),
    ("lower-maximum", "An upgrade lowers a maximum"),
    ("safe-upgrade", "An upgrade adds an optional field and raises a maximum"),
];

const OPERATION: &[u8] = b"validate";

fn main() -> Result<()> {
    let path = env::args().nth(1).context("usage: crd-guard-demo MODULE")?;
    let engine = Engine::new(Config::default().compilation_mode(CompilationMode::Lazy));
    let module = Module::new(&engine, fs::read(&path).context(path)?)?;
    for (name, story) in EXAMPLES {
        let file = format!("examples/{name}.json");
        let review: Value = serde_json::from_slice(&fs::read(&file).context(file.clone())?)?;
        let payload = json!({"request": review.get("request"), "settings": {}}).to_string();
        let answer = validate(&module, payload).with_context(|| format!("the module failed on {file}"))?;
        // A denial's warnings only echo its message.
        let (verdict, texts) = match (answer.get("accepted"), answer.get("warnings").and_then(Value::as_array)) {
            (Some(Value::Bool(true)), Some(warnings)) if !warnings.is_empty() => {
                ("ALLOWED, with a warning", Vec::from_iter(warnings))
            }
            (Some(Value::Bool(true)), _) => ("ALLOWED", Vec::new()),
            _ => ("DENIED", vec![answer.get("message").context("a denial has no message")?]),
        };
        println!("\n{story} ({file})\n  {verdict}");
        texts.into_iter().filter_map(Value::as_str).flat_map(str::lines).for_each(|line| println!("    {line}"));
    }
    Ok(())
}

/// One waPC call on a fresh instance. The store holds the module's reply.
fn validate(module: &Module, payload: String) -> Result<Value> {
    let lengths = (u32::try_from(OPERATION.len())?, u32::try_from(payload.len())?);
    let mut linker = Linker::new(module.engine());
    // The examples need no cluster, so every import but the two below traps.
    linker.allow_shadowing(true);
    for import in module.imports() {
        let signature = import.ty().func().context("the module imports more than functions")?.clone();
        let refusal = format!("the demo does not provide {}", import.name());
        linker.func_new(import.module(), import.name(), signature, move |_, _, _| Err(Error::new(refusal.clone())))?;
    }
    linker.func_wrap("wapc", "__guest_request", move |mut caller: Caller<Vec<u8>>, operation: u32, request: u32| {
        memory(&caller)?.write(&mut caller, operation as usize, OPERATION)?;
        Ok(memory(&caller)?.write(&mut caller, request as usize, payload.as_bytes())?)
    })?;
    linker.func_wrap("wapc", "__guest_response", |mut caller: Caller<Vec<u8>>, start: u32, length: u32| {
        let mut reply = vec![0; length as usize];
        memory(&caller)?.read(&caller, start as usize, &mut reply)?;
        *caller.data_mut() = reply;
        Ok(())
    })?;

    let mut store = Store::new(module.engine(), Vec::new());
    let instance = linker.instantiate_and_start(&mut store, module)?;
    instance.get_typed_func::<(), ()>(&store, "wapc_init")?.call(&mut store, ())?;
    let status: u32 = instance.get_typed_func(&store, "__guest_call")?.call(&mut store, lengths)?;
    ensure!(status == 1, "the call returned {status}");
    Ok(serde_json::from_slice(store.data())?)
}

fn memory(caller: &Caller<Vec<u8>>) -> Result<Memory, Error> {
    caller.get_export("memory").and_then(Extern::into_memory).ok_or_else(|| Error::new("the module exports no memory"))
}
