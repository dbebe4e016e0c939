"""What calls take and return. A field has the name that it has in the protos, unless it says otherwise."""
