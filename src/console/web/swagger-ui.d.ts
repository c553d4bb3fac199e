declare module 'swagger-ui-dist/swagger-ui-es-bundle.js' {
  export default function SwaggerUI(options: object): {
    preauthorizeApiKey(scheme: string, key: string): void;
  };
}

declare module 'swagger-ui-dist/swagger-ui.css';
