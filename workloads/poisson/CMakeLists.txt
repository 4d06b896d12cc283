audit_workload(poisson poisson.cu workload_cuda)
