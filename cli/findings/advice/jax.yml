# JAX. cuda.yml explains the keys.
words:
  host-work: >
    Move this work into the jitted step, or prepare the next step's input before reading this
    step's result.
  noun: an array
  alloc-churn: Unset XLA_PYTHON_CLIENT_ALLOCATOR, so that JAX keeps its memory.
  blocking-copy/download: >
    Keep the results as jax.Arrays, and call jax.device_get once, after the loop.
  constant-upload/zeros: Make it with jax.numpy.zeros, not numpy.zeros.
  constant-upload/value: Make it with jax.numpy.full, not numpy.full.
  pageable-copy: Keep the host copy in a sharding with memory_kind="pinned_host".
  per-step-copy/both-ways: >
    Keep it as a jax.Array through the loop, or use jax.lax.scan, and call jax.device_get once after
    it
  per-step-copy/new: >
    If the device could make this array, make it inside the jitted function. If not, call
    jax.device_put a step ahead.
  per-step-copy/old: If they fit, call jax.device_put on each array once, before the loop.
  per-step-copy/download: Do this work with jax.numpy, and call jax.device_get once after the loop.
  repeated-upload: Call jax.device_put once and pass its result, not the NumPy array.
  round-trip: Pass the jax.Array on, without numpy.asarray or jax.device_get.
  round-trip/peer: Call jax.device_put on the jax.Array, with the other device.
  scalar-readback: >
    float(), print() and `if array:` all wait for the GPU. Keep the value as a jax.Array, branch
    with jax.numpy.where, and read every so many steps.
  scalar-readback/many: >
    float() and `if array:` all wait for the GPU. If a loop goes over an array's elements, replace it
    with operations on whole arrays, or call jax.device_get once before it. Otherwise keep the value
    as a jax.Array, and read it less often.
  short-launches: Put the whole step under one jax.jit, and loops under jax.lax.scan or vmap.
  sync-in-loop: Call block_until_ready() once, after the loop.
  tiny-copies/batch: Stack them, and move them with one jax.device_put or jax.device_get.
  tiny-copies/argument: >
    Keep the value in the jitted function's state, or use jax.lax.scan over the values of every
    step.
  unused-upload: Remove the jax.device_put whose result nothing uses.

idioms:
  - rules: tiny-copies blocking-copy repeated-upload
    marks: jax/_src/numpy/ufunc_api.py jax/_src/lax/
    and: (number)
    advice: >
      This line runs outside jax.jit, so each operation uploads its Python numbers and is launched
      on its own. Put it under jax.jit, with the rest of the step if you can.
