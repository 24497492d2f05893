# Snakemake applies these by itself, unless --workflow-profile names another profile.
keep-going: true  # one failing cell leaves the others to finish
rerun-incomplete: true  # safe: a job resumes, and a finished one is never computed again
show-failed-logs: true
scheduler: greedy  # follows priorities, and needs no solver
