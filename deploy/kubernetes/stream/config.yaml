# Any of docs/settings.md. Credentials go in the Secrets, and never here.
site_name: Pump station
timezone: UTC
mqtt_url: mqtts://broker.example
mqtt_topic: pumps/#
lakehouse_catalog: lake
lakehouse_namespace: pumps
