# CuPy. cuda.yml explains the keys.
words:
  host-work: >
    Do this work with CuPy in place of NumPy, or less often. Or queue the GPU's next work before it.
  noun: an array
  alloc-churn: Leave the memory pool on, and do not call free_all_blocks() in the loop.
  blocking-copy/upload: >
    Fill a cupyx.empty_pinned array and .set() it. That does not wait, so wait for an event recorded
    after it before you refill the array.
  blocking-copy/download: Keep the results as CuPy arrays, and call .get() once, after the loop.
  constant-upload/zeros: >
    Make it on the device: cupy.zeros, or fill(0).
  constant-upload/value: >
    Make it on the device: cupy.full, or fill().
  managed-thrash: Use the default memory pool, or keep NumPy away from the array inside the loop.
  pageable-copy: >
    Make the host array with cupyx.empty_pinned, and copy with .get(out=) or .set(). From pinned
    memory .set() does not wait, so wait for an event recorded after it before you refill the array.
  per-step-copy/both-ways: Keep it as a CuPy array through the loop, and call .get() once after it
  per-step-copy/new: >
    If the device could make this array, make it with CuPy, not NumPy. If not, fill a
    cupyx.empty_pinned array and .set() it on a second stream. That does not wait: record an event
    after it, and wait for that before a kernel reads the data or you refill the array.
  per-step-copy/old: If they fit, call cupy.asarray on each array once, before the loop.
  per-step-copy/download: Do this work with CuPy, not NumPy, and call .get() once after the loop.
  repeated-upload: Call cupy.asarray once, before the loop, and keep the result.
  round-trip: Pass the CuPy array on, without .get() or asnumpy; use from_dlpack between libraries.
  round-trip/peer: Call cupy.asarray on the CuPy array with the other device current.
  scalar-readback: >
    .item(), float(), print() and `if array:` all wait for the GPU. Accumulate in an array, branch
    with cupy.where, and read every so many steps.
  scalar-readback/many: >
    .item(), float() and `if array:` all wait for the GPU. If a loop goes over an array's elements,
    replace it with operations on whole arrays, or call .get() once before it. Otherwise accumulate
    in an array, and read it less often.
  short-launches: >
    Work on whole arrays in place of a Python loop, or join the operations with cupy.fuse or an
    ElementwiseKernel.
  sync-in-loop: Call synchronize() once, after the loop. To time a step, use cupy.cuda.Event.
  tiny-copies/batch: Move one array instead of its elements, with one cupy.asarray or .get().
  tiny-copies/argument: >
    If the values never change, move them to the device once. Otherwise pass a Python number instead
    of making an array of it, or upload the values of every step at once.
  unused-upload: Make the array with cupy.empty instead of cupy.asarray.

idioms:
  - rules: scalar-readback sync-in-loop blocking-copy
    marks: mask_indexing ndarray_argwhere
    advice: >
      The size of a boolean mask's result, like that of nonzero or unique, must come to the host.
      Keep a fixed shape: use where(mask, x, 0), or multiply by the mask and divide by its sum.
