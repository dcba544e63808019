# Any of docs/settings.md. Credentials go in the Secret, and never here.
site_name: Works
timezone: UTC
storage_url: s3://plants/works
lakehouse_catalog: lake
lakehouse_namespace: works
