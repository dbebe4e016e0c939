global:
  scrape_interval: 5s

scrape_configs:
  - job_name: knaster
    static_configs:
      - targets: ["knaster:7472"]
