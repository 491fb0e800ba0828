"""Jobs that outlive their submitter, on Ray's Jobs API.

`sending` hands a `bundle` to the job server. On the head, `arrival` unpacks it and becomes an
ordinary `runner submit`. `watching` has the commands that take the job's id.
"""
