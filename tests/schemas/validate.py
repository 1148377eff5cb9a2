"""Reads a schema and instances as JSON on stdin, and prints each instance's first fault, or null."""

import json
import sys

from jsonschema.validators import validator_for

schema, instances = json.load(sys.stdin)
validator = validator_for(schema)
validator.check_schema(schema)
faults = [next(validator(schema).iter_errors(instance), None) for instance in instances]
json.dump([fault and f"{fault.json_path}: {fault.message}" for fault in faults], sys.stdout)
