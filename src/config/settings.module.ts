import { type DynamicModule, Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { parseEnvFile } from './env-file';
import { type Listen, readSettings, Settings } from './settings';

export interface SettingsSource {
  readonly envFile: string;
  readonly listen?: Listen;
}

@Module({})
export class SettingsModule {
  /** The file's variables join the process's own, so that uv and ssh see them too. */
  static async forRoot({ envFile, listen }: SettingsSource): Promise<DynamicModule> {
    const config = await ConfigModule.forRoot({
      envFilePath: envFile,
      parser: parseEnvFile,
      load: [() => ({ settings: readSettings(process.env, listen) })],
    });
    return {
      module: SettingsModule,
      global: true,
      imports: [config],
      providers: [
        {
          provide: Settings,
          inject: [ConfigService],
          useFactory: (values: ConfigService) => values.getOrThrow<Settings>('settings'),
        },
      ],
      exports: [Settings],
    };
  }
}

/** The settings as a server would read them, for a command that starts none. */
export async function loadSettings(envFile: string): Promise<Settings> {
  await SettingsModule.forRoot({ envFile });
  return readSettings(process.env);
}
