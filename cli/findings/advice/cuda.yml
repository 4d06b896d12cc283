# CUDA itself. Each file in this folder has what is said to the users of one framework.
#
# words   A rule asks for a topic, and adds its own cautions to the text. A framework that lacks the
#         topic gets the text in this file.
# idioms  The whole advice for calls whose purpose the stack shows. The first row that fits a
#         finding wins; if it has no advice, the rule's own stands. A row has these keys:
#   rules   The finding is of one of these rules.
#   marks   One of these words is in the call's name, in a library's function or path below the site,
#           or in the line shown as "via". (upload) is true of any upload, (number) of one of at most
#           8 bytes, and (package) of calls that another installed package made through a framework.
#   and     So is one of these.
#   above   One of these is in a library's function or path above the site.
words:
  noun: a buffer
  alloc-churn: >
    Allocate once, before the loop, and reuse it; or use cudaMallocAsync and cudaFreeAsync, with the
    pool's cudaMemPoolAttrReleaseThreshold raised so that it keeps its memory. If the host relied on
    the wait in cudaFree, add one.
  blocking-copy/upload: >
    Upload from pinned memory with cudaMemcpyAsync, on the kernels' stream. Use two host buffers in
    turn, and wait for a copy's event before refilling its buffer.
  blocking-copy/download: >
    Download to pinned memory with cudaMemcpyAsync, queue the next step, and wait for the copy's
    event only when the host reads the data.
  constant-upload/zeros: Clear it on the device with cudaMemset or cudaMemsetAsync.
  constant-upload/value: Fill it on the device, with a small kernel or cuMemsetD32.
  host-work: >
    Do this work in a kernel, or less often, or make it cheaper. Or queue the GPU's next work before
    it, and wait for the GPU only where the host needs a result.
  host-work/file: >
    Read ahead, or write behind, on another thread; give that thread a buffer of its own. Or use the
    file less often.
  host-work/mpi: >
    Start the exchange with MPI_Isend and MPI_Irecv, queue the kernels that do not need it, and only
    then wait. If one rank is always late, even out the ranks' work.
  host-work/wait: >
    Queue the GPU's next work before this wait, or have what it waits for prepared a step ahead. If
    it is already, its maker is too slow: give that less to do, or more threads.
  leak: Free it with cudaFree when it is no longer needed.
  managed-thrash: >
    Keep the host away from it until the loop ends. What the host must read on every step belongs in
    a buffer of its own, copied with cudaMemcpyAsync. A prefetch moves all of it, so it helps only
    if the host uses most of it.
  pageable-copy: Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.
  per-step-copy/both-ways: Copy it in once before the loop and out once after it
  per-step-copy/new: >
    If the device could make this data, make it there. If not, hide the copy behind the previous
    step: queue it on a second stream, with two pinned buffers that take turns. Wait for its event
    before a kernel reads it, and before you refill its buffer.
  per-step-copy/old: >
    If they fit, give each host array a device buffer of its own, and upload it once.
  per-step-copy/download: >
    Download only the part that the host uses, or reduce it on the device first. If the host can do
    without some steps' data, download it less often, or once after the loop.
  repeated-download/offload: >
    Drop the download: keep the host's copy, and upload that again the next time.
  repeated-upload: Upload it once, before the loop.
  round-trip: >
    Leave it on the device: pass the device pointer on, or copy device to device.
  round-trip/peer: Copy it from one GPU to the other directly, with cudaMemcpyPeer.
  scalar-readback: Keep the value on the device, and read it every so many steps or after the loop.
  scalar-readback/many: >
    If a loop reads one element after another, do its work in a kernel, or download them all once
    before it. Otherwise keep the value on the device, and read it less often.
  short-launches: Do more in each kernel, or capture a step as a CUDA graph and launch that.
  exposed-collective: >
    Give NCCL a stream of its own, queue the kernels that do not need the result meanwhile, and join
    the streams with an event.
  small-collectives: >
    If none needs another's result, pack their data into one buffer and make one call, or put them
    all between one ncclGroupStart and its ncclGroupEnd.
  slow-loader/no-workers: >
    These batches take little longer to make than a worker would take to hand them over, so
    num_workers would not help. Collate them once, before the loop, if their content may stay fixed.
    Or keep the data in tensors on the device, and index those.
  sync-in-loop: >
    Wait once, after the loop: work on one stream already runs in order. To time a step, record
    events and read them afterwards.
  tiny-copies/batch: >
    Gather them on one side and copy once, or pass a few values for one kernel as its arguments. Rows
    of a kilobyte or more can go by cudaMemcpy2D if they are evenly spaced, or else by
    cudaMemcpyBatchAsync.
  tiny-copies/argument: >
    If the values never change, upload them once. Otherwise pass them as kernel arguments, or upload
    those of every step at once.
  unused-upload: >
    Remove the upload: cudaMalloc alone is enough for memory that the device fills.

idioms:
  - rules: host-work
    marks: fprintf num_put _gfortran_st_write _gfortrani_st_write formatted_transfer_scalar_write
    advice: >
      If this writes numbers as text, write them in binary and all at once, as fwrite or an
      unformatted WRITE does. Or write less often, or hand a copy to another thread to write.
