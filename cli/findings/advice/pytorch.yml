# PyTorch, and the packages that are built on it. cuda.yml explains the keys.
words:
  noun: a tensor
  alloc-churn: >
    Do not call torch.cuda.empty_cache() in the loop: it defeats the allocator.
  blocking-copy/upload: >
    Use .pin_memory().to(device, non_blocking=True), and leave the pinned tensor unchanged until the
    copy is done; or make the tensor on the device.
  blocking-copy/download: >
    Keep the results on the device and move them once, after the loop. Or copy_ into a pinned tensor
    with non_blocking=True, and synchronize before you read it.
  constant-upload/zeros: >
    Make it on the device: torch.zeros(..., device="cuda"), or zero_().
  constant-upload/value: >
    Make it on the device: torch.full(..., device="cuda"), or fill_().
  host-work: >
    Do this work with tensors on the device, or less often, or make it cheaper, as by caching. If it
    saves results, hand a copy of them to another thread. If it prepares batches, move it into a
    Dataset, for a DataLoader with num_workers. If it is the model's own Python, use torch.compile.
  pageable-copy: >
    Use a host tensor made with pin_memory=True (DataLoader takes it too), which also lets
    non_blocking=True take effect.
  per-step-copy/both-ways: >
    Keep the tensor on the device through the loop, and call .cpu() once after it
  per-step-copy/new: >
    If the device could make this tensor, pass device="cuda" where it is made. If it is a batch, use
    pin_memory=True and .to(device, non_blocking=True), and leave it unchanged until the copy is
    done.
  per-step-copy/old: If they fit, call .to(device) on each tensor once, before the loop.
  per-step-copy/download: >
    Do this work with torch on the device, and call .cpu() once after the loop.
  repeated-download/offload: >
    Drop the download. Keep the CPU tensor (kept = p.data) before moving it up, and put it back
    (p.data = kept) in place of .to("cpu"), which frees the device's copy too.
  repeated-upload: >
    Call .to(device) once, before the loop, and keep the result; in a module, use register_buffer.
  round-trip: >
    Pass the device tensor on, without .cpu() or .numpy(); use .clone() for a copy, or from_dlpack
    between libraries.
  round-trip/peer: Call .to(other_device) on the device tensor, without .cpu().
  scalar-readback: >
    .item(), float(), print() and `if tensor:` all wait for the GPU. Accumulate in a tensor, branch
    with torch.where, and read every so many steps.
  scalar-readback/many: >
    .item(), float() and `if tensor:` all wait for the GPU. If a loop goes over a tensor's elements,
    replace it with operations on whole tensors, or call .tolist() once before it; a torch.where for
    each element gains nothing. Otherwise accumulate in a tensor, and read it less often.
  short-launches: >
    Work on whole tensors in place of a Python loop, or torch.compile the model, which covers its
    backward pass. If shapes are fixed, mode="reduce-overhead" replays a CUDA graph; each replay
    overwrites the last one's outputs and gradients, so clone those that you keep.
  exposed-collective: >
    Pass async_op=True, do the work that does not need the result, and then call wait() on the
    handle.
  small-collectives: >
    If none needs another's result, join the tensors with torch.cat and make one call.
    DistributedDataParallel does that for gradients.
  sync-in-loop: >
    Call torch.cuda.synchronize() once, after the loop. To time a step, use torch.cuda.Event.
  tiny-copies/batch: >
    Move one tensor instead of its elements: torch.stack or torch.tensor, then one .to(device) or
    .tolist().
  tiny-copies/argument: >
    If the values never change, move them to the device once. Otherwise pass a Python number instead
    of making a tensor of it, or upload the values of every step at once.
  unused-upload: Make the tensor with torch.empty(..., device="cuda") instead of moving it.

idioms:
  - rules: exposed-collective
    marks: distributed/fsdp
    advice: >
      Shard each block apart, and turn prefetching on, so that one block's collectives run while
      another computes. A larger batch gives them more to hide behind.
  - rules: exposed-collective
    marks: c10d::Reducer
    advice: >
      Lower bucket_cap_mb, so that the first buckets are reduced while the backward pass goes on. A
      larger batch gives them more to hide behind.
  - rules: small-collectives
    marks: distributed/fsdp
    advice: Shard larger units, such as whole blocks, so that each collective carries more.
  - rules: small-collectives
    marks: c10d::Reducer ddp_comm_hooks
    advice: Raise bucket_cap_mb, so that each collective carries more gradients.
  - rules: repeated-reduction
    marks: distributed/fsdp
    advice: >
      If nothing reads the gradients before the step, run all but its last pass under
      model.no_sync(), or with fully_shard after set_requires_gradient_sync(False). Each rank must
      then have room for whole gradients.
  - rules: repeated-reduction
    advice: >
      If nothing reads the gradients before the step, run all but its last pass, forward and
      backward, under model.no_sync(). The gradients add up on each rank, and are reduced once.
  - rules: slow-loader
    marks: transformers/trainer.py
    advice: >
      In TrainingArguments, raise dataloader_num_workers, up to the number of free cores, and set
      dataloader_persistent_workers=True. Or tokenize and decode once, ahead of the run.
  - rules: slow-loader
    marks: data/_utils/fetch.py
    advice: >
      The loader makes each batch in this process, while the GPU waits. Give it num_workers, up to
      the number of free cores, with persistent_workers=True and pin_memory=True. Each worker gets
      its own copy of the dataset, and its own random seed.
  - rules: slow-loader
    marks: _get_iterator _shutdown_workers
    advice: >
      The loader starts and stops its num_workers processes in every epoch. Keep them with
      persistent_workers=True; they then no longer see changes that are made to the dataset.
  - rules: slow-loader
    marks: data/dataloader.py
    advice: >
      The workers do not keep up. Raise num_workers, up to the number of free cores, and set
      persistent_workers=True. Or make __getitem__ cheaper: decode and resize once, ahead of the
      run, or on the GPU.
  - rules: host-work
    marks: _single_tensor_adam _multi_tensor_adam _single_tensor_sgd _multi_tensor_sgd
    advice: >
      Make the optimizer with fused=True, which Adam, AdamW and SGD take for parameters on the CPU
      too. If the parameters are offloaded and would fit, keep them on the device.
  - rules: host-work
    marks: torch/serialization.py safetensors/
    advice: Save less often, or with torch.distributed.checkpoint.async_save.
  - rules: host-work
    marks: _dynamo/convert_frame.py
    advice: >
      torch.compile keeps compiling. TORCH_LOGS=recompiles says why. If shapes change, pad them to a
      few sizes, or pass dynamic=True.
  - rules: >
      pageable-copy per-step-copy tiny-copies repeated-download scalar-readback sync-in-loop
      blocking-copy
    marks: torch/serialization.py safetensors/
    advice: >
      This writes or reads a checkpoint, so the data must cross. If it costs too much, save less
      often, or with torch.distributed.checkpoint.async_save.
  - rules: round-trip per-step-copy pageable-copy blocking-copy repeated-download
    marks: pack_to_cpu unpack_from_cpu
    advice: >
      save_on_cpu sends activations to the host and back. If they fit on the device, do without it.
      If not, give it pin_memory=True, which makes both copies faster.
  - rules: scalar-readback sync-in-loop tiny-copies
    marks: linalg_check_errors
    and: "_ops::linalg_inv:: _ops::linalg_solve:: _ops::linalg_cholesky::"
    advice: >
      torch.linalg reads an error code back, to raise an exception. Call inv_ex, solve_ex or
      cholesky_ex, which return it. Nothing is then raised, so test the codes now and then.
  - rules: scalar-readback sync-in-loop blocking-copy
    marks: amp/grad_scaler.py
    advice: >
      GradScaler reads its overflow flag to decide on each step. An optimizer made with fused=True
      takes the flag on the device, and bfloat16 needs no scaler.
  - rules: scalar-readback sync-in-loop tiny-copies
    marks: isnan(tr_loss_step)
    advice: >
      Trainer reads each step's loss to leave NaN out of its log. Set logging_nan_inf_filter=False
      in TrainingArguments; the training itself stays the same.
  - rules: per-step-copy pageable-copy blocking-copy
    marks: evaluation_loop
    and: to_cpu_and_numpy nested_numpify
    advice: >
      Trainer downloads every prediction for compute_metrics. Give it preprocess_logits_for_metrics,
      to reduce them on the GPU first, as with argmax; compute_metrics and predict() then get the
      reduced values. Or evaluate less often.
  - rules: blocking-copy
    marks: accelerate/utils/operations.py
    and: (upload)
    advice: >
      Accelerate waits for each batch to go up. Set non_blocking=True in its
      DataLoaderConfiguration, or in Trainer's accelerator_config, and have the loader pin its
      batches.
  - rules: scalar-readback sync-in-loop tiny-copies
    marks: torch/distributions/
    and: _is_all_true
    advice: >
      The distribution checks its arguments on the host. Pass validate_args=False; bad ones then
      raise no error.
  - rules: scalar-readback sync-in-loop tiny-copies
    marks: optim/_adafactor.py optim/lbfgs.py
    advice: >
      This optimizer of PyTorch's reads values back by design, and has no setting that stops it.
      Take fewer and larger steps, or use one that has fused=True, such as AdamW.
  - rules: scalar-readback sync-in-loop tiny-copies
    marks: _single_tensor_ _multi_tensor_
    and: _local_scalar_dense
    advice: >
      The optimizer reads a tensor where it needs a number. Pass its lr as a Python number, or make
      it with fused=True, which Adam, AdamW and SGD take, or else with capturable=True.
  - rules: scalar-readback
    marks: transformers/generation/utils.py
    and: (package)
    advice: >
      generate() makes this read itself, and must check each token for the end. Make the rest of its
      step cheap: pass cache_implementation="static", which compiles it, and keep the batch size and
      length fixed.
  - rules: scalar-readback sync-in-loop tiny-copies
    marks: (package)
    advice: >
      An installed package makes these calls, not your own code. Look for its setting that turns off
      what needs them, or call it less often. If it only logs a tensor of yours, pass one every so
      many steps.
  - rules: scalar-readback sync-in-loop blocking-copy
    marks: torch/_dynamo/ torch/_inductor/
  - rules: scalar-readback
    above: compile_wrapper
    advice: >
      This read is inside torch.compile, and breaks its graph in two. Return the tensor and read it
      outside, every so many steps; branch with torch.where. TORCH_LOGS=graph_breaks lists every
      break.
  - rules: blocking-copy tiny-copies repeated-upload per-step-copy
    marks: indexing_tensor_from_data
    advice: >
      A list or a NumPy array that serves as an index is converted and uploaded each time. Make it a
      CUDA tensor once, with torch.tensor(index, device="cuda"), or use a slice.
  - rules: blocking-copy tiny-copies repeated-upload per-step-copy
    marks: _ops::index_put _ops::index_Tensor
    and: (upload)
    advice: >
      The index, or the value assigned, is on the host, so it is uploaded each time. Keep it in a
      CUDA tensor, made once if it never changes.
  - rules: blocking-copy tiny-copies repeated-upload per-step-copy
    marks: THPVariable_setitem
    and: (number)
    advice: >
      Assigning a number to an element uploads it and waits. Write x[i, j].fill_(number), which
      passes it to a kernel. That works for integers and slices, and not for a tensor or a list as
      the index.
  - rules: scalar-readback sync-in-loop blocking-copy
    marks: native::nonzero masked_select unique_cuda
    advice: >
      The size of a boolean mask's result, like that of nonzero or unique, must come to the host.
      Keep a fixed shape: use where(mask, x, 0), or multiply by the mask and divide by its sum.
  - rules: scalar-readback sync-in-loop blocking-copy tiny-copies repeated-upload
    marks: internal_new_from_data
    advice: >
      torch.tensor makes its value on the host, uploads it and waits. Pass the Python number itself,
      use torch.full(..., device="cuda"), or make the tensor once if it never changes.
  - rules: short-launches
    marks: _fused_adam _fused_sgd
  - rules: short-launches
    marks: _single_tensor_ _multi_tensor_
    advice: >
      These are the optimizer's kernels. Make it with fused=True, which Adam, AdamW and SGD take, or
      else with foreach=True. With Trainer, set optim="adamw_torch_fused".
  - rules: short-launches
    marks: torch/_inductor/
    advice: >
      The code is compiled, but its kernels are launched one by one. If shapes are fixed, use
      mode="reduce-overhead", which replays a CUDA graph; clone any output that must outlive the
      next call.
  - rules: short-launches
    marks: transformers/generation/
    advice: >
      Pass cache_implementation="static" to generate(), which then compiles its step and replays it
      as a graph. It compiles again for a new batch size or a longer cache, so keep those fixed.
  - rules: short-launches
    marks: transformers/trainer.py
    advice: >
      Set torch_compile=True in TrainingArguments, and pad batches to a fixed length. If you
      accumulate gradients and have the memory, take fewer and larger batches to a step.
